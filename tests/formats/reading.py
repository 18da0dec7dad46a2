"""A small network, and what a table of cases is read as for it."""

import pickle

from abductor import InputError
from abductor.formats.cases.tables import open_cases
from abductor.model.network import Network
from abductor.model.variable import Variable

NETWORK = Network(
    "net",
    (
        Variable("Disease", ("no", "yes")),
        Variable("Heat", ("(0.0, 0.1]", "(0.1, 5.0]", "(5.0, 2000.0]")),
        Variable("Cough", ("0", "1")),
    ),
    (),
    False,
)
LOW, MIDDLE, HIGH = (f"Heat={state}" for state in NETWORK.variables[1].states)


def texts(findings):
    return str(findings) if isinstance(findings, InputError) else [f.text for f in findings]


def cases_in(path, id_column=None, **options):
    with open_cases(path, NETWORK, id_column, **options) as file:
        reader = pickle.loads(pickle.dumps(file.reader))
        cases = [reader.read(row) for row in file.rows()]
    assert file.count == len(cases)
    return [case._replace(findings=texts(case.findings)) for case in cases]


def findings_in(path, **options):
    return [case.findings for case in cases_in(path, **options)]
