# The shape of SunkCluster: `reference` (the first published reference) or `current`.
schema: reference
# Where the clusters' nsscache finds SCIM. CoreWeave knows this without being told.
scimUrl: ""
cwdb: true
# Off, this chart installs the CWDB operator alone, for use beside the sunk chart.
sunk: {enabled: true}
