"""Untrained models: what an explanation must obey holds for any weights."""

import torch
from toys import BINARY, SMALL

from carnas_nni.config.sources import gather, resolve
from carnas_nni.data.molecules import ATOMS, BONDS, featurise
from carnas_nni.domain import Domain
from carnas_nni.methods import build_network
from carnas_nni.model import Member, Model
from carnas_nni.schema import Featuriser, Schema


def untrained(schema, graphs, **given):
    settings = resolve(gather(**SMALL | given), "toy", schema.featuriser is not None)
    torch.manual_seed(0)
    members = tuple(Member(build_network(schema, settings)) for _ in range(settings.ensemble))
    return Model(schema, settings, Domain.of(graphs, schema), members)


def molecule_model(task=BINARY, salts="keep", **given):
    schema = Schema(nodes=ATOMS, edges=BONDS, task=task, featuriser=Featuriser(salts=salts))
    return untrained(schema, featurise(["CC(=O)Nc1ccccc1"], schema.featuriser).graphs, **given)
