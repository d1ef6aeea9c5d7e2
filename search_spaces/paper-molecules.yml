# The space of the preset `paper` for molecules: the sizes that the authors used.
depth: 2
width: 128
candidates: [gcn, gat, gin, sage, graphconv, mlp]
readout: [mean, max]
readout_layers: all
virtual_node: true
norm: layer
residual: true
dropout: 0.0
degrees: 0
head_width: 0
head_dropout: 0.0
