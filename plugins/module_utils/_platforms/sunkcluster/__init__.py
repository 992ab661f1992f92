"""CoreWeave's self-service SUNK: one SunkCluster, from which the provider's operator builds the rest."""
