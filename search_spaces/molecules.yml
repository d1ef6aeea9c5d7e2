# The default operator space for molecules. Copy it, edit it, and pass it with `--set space=FILE`.
depth: 2
width: 64
candidates: [gcn, gat, gin, sage, graphconv, mlp]
readout: [logsum, max]  # any of mean, max, sum, logsum
readout_layers: all     # `all` reads the input and every layer, `last` the last layer
virtual_node: false
norm: batch             # layer or batch
residual: false
dropout: 0.0
degrees: 0              # nodes know their degree, up to this; atom features hold it already
head_width: 256         # 0 for a linear head
head_dropout: 0.3
