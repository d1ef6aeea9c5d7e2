"""SMILES to graphs, with OGB's atom and bond codes except the chirality tag.

That tag is left out because it changes with the order in which a SMILES lists the atoms.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import repeat

import numpy as np
import torch
from rdkit import Chem, rdBase
from rdkit.Chem import rdCIPLabeler

from carnas_nni.data import limits
from carnas_nni.data.graphs import Graphs, both_ways, pointers
from carnas_nni.errors import DataError
from carnas_nni.schema import Features, Featuriser

# Per column, how RDKit is asked and the answers in the order of their codes. Any other answer gets the
# next code, if the column has one to spare.
_ATOM_COLUMNS = (
    (Chem.Atom.GetAtomicNum, range(1, 119)),
    (Chem.Atom.GetTotalDegree, range(11)),
    (Chem.Atom.GetFormalCharge, range(-5, 6)),
    (Chem.Atom.GetTotalNumHs, range(9)),
    (Chem.Atom.GetNumRadicalElectrons, range(5)),
    (
        Chem.Atom.GetHybridization,
        [Chem.HybridizationType.names[n] for n in ("SP", "SP2", "SP3", "SP3D", "SP3D2")],
    ),
    (Chem.Atom.GetIsAromatic, range(2)),
    (Chem.Atom.IsInRing, range(2)),
)
_BOND_COLUMNS = (
    (Chem.Bond.GetBondType, [Chem.BondType.names[n] for n in ("SINGLE", "DOUBLE", "TRIPLE", "AROMATIC")]),
    (Chem.Bond.GetStereo, [Chem.BondStereo.names[f"STEREO{n}"] for n in ("NONE", "Z", "E", "CIS", "TRANS")]),
    (Chem.Bond.GetIsConjugated, range(2)),
)
_STEREO_MARKS = frozenset("/\\|")  # Without one of these, no bond has stereo.
_ORGANIC = ("H", "C", "N", "O", "F", "P", "S", "Cl", "Br", "I")
ATOMS = Features(codes=(119, 12, 12, 10, 6, 6, 2, 2))
BONDS = Features(codes=(5, 6, 2))


@dataclass(frozen=True, eq=False)
class Featurised:
    """The outcome for a list of SMILES.

    Attributes:
        graphs: One per readable SMILES. Node i is atom i of `parse_smiles`, and edges 2k and 2k + 1 are
            the two directions of its bond k.
        rows: The position of each graph's SMILES in the list.
        errors: By position, why each other SMILES cannot be read.
    """

    graphs: Graphs
    rows: list[int]
    errors: dict[int, str]


def featurise(smiles: Sequence[str], featuriser: Featuriser) -> Featurised:
    """The graphs of the SMILES that can be read, and a reason for each of the rest."""
    rows, errors = [], {}
    atom_counts, bond_counts = [], []
    atom_values: list[list[int]] = [[] for _ in _ATOM_COLUMNS]
    bond_values: list[list[int]] = [[] for _ in _BOND_COLUMNS]
    begins: list[int] = []
    ends: list[int] = []
    for row, text in enumerate(smiles):
        try:
            mol = parse_smiles(text, featuriser)
        except DataError as error:
            errors[row] = str(error)
            continue
        # Calls into RDKit are the whole cost, and `map` makes them without a Python frame each.
        atoms = list(map(mol.GetAtomWithIdx, range(mol.GetNumAtoms())))
        bonds = list(map(mol.GetBondWithIdx, range(mol.GetNumBonds())))
        for values, (ask, _) in zip(atom_values, _ATOM_COLUMNS, strict=True):
            values.extend(map(ask, atoms))
        for values, (ask, _) in zip(bond_values, _BOND_COLUMNS, strict=True):
            skip = ask is Chem.Bond.GetStereo and _STEREO_MARKS.isdisjoint(text)
            values.extend(repeat(0, len(bonds)) if skip else map(ask, bonds))
        begins.extend(map(Chem.Bond.GetBeginAtomIdx, bonds))
        ends.extend(map(Chem.Bond.GetEndAtomIdx, bonds))
        rows.append(row)
        atom_counts.append(len(atoms))
        bond_counts.append(len(bonds))
    graphs = Graphs(
        x=_codes(atom_values, _ATOM_COLUMNS),
        edge_index=both_ways(torch.from_numpy(np.array([begins, ends], dtype=np.int64)).T),
        node_ptr=pointers(torch.tensor(atom_counts, dtype=torch.int64)),
        edge_ptr=pointers(2 * torch.tensor(bond_counts, dtype=torch.int64)),
        edge_attr=_codes(bond_values, _BOND_COLUMNS).repeat_interleave(2, dim=0),
    )
    return Featurised(graphs, rows, errors)


def _codes(answers: list[list[int]], columns: Sequence[tuple[object, Sequence[int]]]) -> torch.Tensor:
    codes = np.empty((len(answers[0]), len(columns)), dtype=np.int64)
    for index, (values, (_, known)) in enumerate(zip(answers, columns, strict=True)):
        lookup = np.full(512, len(known))  # A negative charge counts from the end.
        lookup[[int(value) for value in known]] = range(len(known))
        codes[:, index] = lookup[np.fromiter(values, np.int64, len(values))]
    return torch.from_numpy(codes)


def parse_smiles(smiles: str, featuriser: Featuriser) -> Chem.Mol:
    """The molecule that a model sees: without plain hydrogen atoms, and with the salt policy applied.

    Raises:
        DataError: With the reason, as a phrase that fits a table's cell.
    """
    text = smiles.strip()
    if not text:
        raise DataError("the SMILES is blank")
    if len(text) > limits.SMILES_LENGTH:
        raise DataError(f"the SMILES has {len(text):,} characters; the limit is {limits.SMILES_LENGTH:,}")
    if not (text.isascii() and text.isprintable()):  # RDKit would read up to that character and stop.
        odd = next(char for char in text if not (char.isascii() and char.isprintable()))
        raise DataError(f"the SMILES holds the character {odd!a}")
    with rdBase.BlockLogs():
        if len(text) > limits.ATOMS:  # Count before the search for rings, which can take long.
            _check_size(_read(text, sanitize=False, remove_hs=False))
        mol = _read(text)
        if mol is None:
            raise DataError(_fault(text))
        if not mol.GetNumAtoms():
            raise DataError("the SMILES has no atoms")
        if "|" in text or not Chem.GetUseLegacyStereoPerception():
            _name_double_bonds(mol)
        return _largest_fragment(mol) if featuriser.salts == "largest" and "." in text else mol


def is_smiles(text: str) -> bool:
    try:
        parse_smiles(text, Featuriser())
    except DataError:
        return False
    return True


def atom_numbers(smiles: str, featuriser: Featuriser) -> list[int]:
    """For each node of a readable SMILES, its place from 0 among all the atoms written there.

    The two differ only after an `[H]` atom, or when fragments were dropped.
    """
    with rdBase.BlockLogs():
        mol = _read(smiles.strip(), remove_hs=False)
        for atom in mol.GetAtoms():
            atom.SetIntProp("written", atom.GetIdx())
        numbers = [atom.GetIntProp("written") for atom in Chem.RemoveHs(mol).GetAtoms()]
        if featuriser.salts == "largest":
            whole = parse_smiles(smiles, Featuriser())
            return [numbers[atom] for atom in Chem.GetMolFrags(whole)[_largest(_fragments(whole))]]
    return numbers


def has_disputed_valence(smiles: str) -> bool:
    """Whether a SMILES fails only by the valence of a metal or metalloid, where RDKit's releases differ."""
    with rdBase.BlockLogs():
        mol = _read(smiles.strip(), sanitize=False) if len(smiles) <= limits.ATOMS and smiles.isascii() else None
        if mol is None:
            return False
        problems = Chem.DetectChemistryProblems(mol)
    return len(problems) > 0 and all(
        problem.GetType() == "AtomValenceException"
        and mol.GetAtomWithIdx(problem.GetAtomIdx()).GetSymbol() not in _ORGANIC
        for problem in problems
    )


def parse_accepted(smiles: str, featuriser: Featuriser) -> Chem.Mol:
    """Like `parse_smiles`, for the SMILES of a graph that we hold. OGB's HIV has a few with a disputed valence."""
    try:
        return parse_smiles(smiles, featuriser)
    except DataError:
        if not has_disputed_valence(smiles):
            raise
    mol = _read(smiles.strip(), sanitize=False)
    mol.UpdatePropertyCache(strict=False)
    Chem.SanitizeMol(mol, Chem.SANITIZE_ALL ^ Chem.SANITIZE_PROPERTIES)
    return mol


def _read(text: str, sanitize: bool = True, remove_hs: bool = True) -> Chem.Mol:
    return Chem.MolFromSmiles(text, _params(sanitize, remove_hs))


@cache
def _params(sanitize: bool, remove_hs: bool) -> Chem.SmilesParserParams:
    params = Chem.SmilesParserParams()
    params.parseName = False  # Else "CC O" would be ethane, named O.
    params.sanitize = sanitize
    params.removeHs = sanitize and remove_hs
    return params


def _check_size(mol: Chem.Mol | None) -> None:
    if mol is not None and (atoms := mol.GetNumHeavyAtoms()) > limits.ATOMS:
        raise DataError(f"the molecule has {atoms:,} atoms; the limit is {limits.ATOMS:,}")


def _fault(text: str) -> str:
    mol = _read(text, sanitize=False)
    if mol is not None:
        problems = Chem.DetectChemistryProblems(mol)
        return (
            f"not a valid molecule: {' '.join(problems[0].Message().split())}" if problems else "not a valid molecule"
        )
    if " " in text:
        return "not valid SMILES: it holds a space"
    if text.count("(") != text.count(")") or text.count("[") != text.count("]"):
        return "not valid SMILES: a bracket is not closed"
    return "not valid SMILES: an unknown symbol or a ring that is not closed"


def _name_double_bonds(mol: Chem.Mol) -> None:
    """Turn cis and trans, which refer to whichever neighbours were written first, into Z and E."""
    relative = (Chem.BondStereo.STEREOCIS, Chem.BondStereo.STEREOTRANS)
    bonds = [bond for bond in mol.GetBonds() if bond.GetStereo() in relative]
    if bonds:
        rdCIPLabeler.AssignCIPLabels(mol, atomsToLabel=[], bondsToLabel=[bond.GetIdx() for bond in bonds])
    for bond in bonds:
        label = bond.GetProp("_CIPCode").upper() if bond.HasProp("_CIPCode") else "NONE"
        bond.SetStereo(Chem.BondStereo.names[f"STEREO{label}"])


def _fragments(mol: Chem.Mol) -> Sequence[Chem.Mol]:
    return Chem.GetMolFrags(mol, asMols=True)


def _largest(fragments: Sequence[Chem.Mol]) -> int:
    """Most heavy atoms, then most carbons. The canonical SMILES settles a tie, so that order does not."""

    def rank(index: int) -> tuple[int, int, str]:
        fragment = fragments[index]
        carbons = sum(atom.GetAtomicNum() == 6 for atom in fragment.GetAtoms())
        return fragment.GetNumHeavyAtoms(), carbons, Chem.MolToSmiles(fragment)

    return max(range(len(fragments)), key=rank)


def _largest_fragment(mol: Chem.Mol) -> Chem.Mol:
    fragments = _fragments(mol)
    return fragments[_largest(fragments)]
