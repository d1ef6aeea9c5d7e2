# The space of the preset `paper` for other graphs. The paper pools by the mean; the sizes are ours.
depth: 3
width: 32
candidates: [gcn, gat, gin, sage, graphconv, mlp]
readout: [mean]
readout_layers: last
virtual_node: false
norm: batch
residual: false
dropout: 0.0
degrees: 0
head_width: 0
head_dropout: 0.0
