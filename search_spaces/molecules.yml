# The default operator space for molecules. Copy it, edit it, and pass it with `--set space=FILE`.
depth: 2
width: 128
candidates: [gcn, gat, gin, sage, graphconv, mlp]
readout: [mean, max]  # any of mean, max, sum
readout_layers: all   # `all` reads the input and every layer, `last` the last layer
virtual_node: true
norm: layer           # layer or batch
residual: true
dropout: 0.2
