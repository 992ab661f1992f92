# As a subchart this renders nothing, and the parent includes the templates. The stand-in operator renders it
# directly: `parts` names the templates, and `cluster` is their argument, shaped like a SlurmCluster's spec.
parts: []
cluster: {}
