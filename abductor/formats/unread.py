"""Formats that are not read, each with its name and what to export or install."""

import re
from importlib import import_module

from abductor.model.errors import InputError
from abductor.model.shipped import extra_advice

_OF_EXTENSION = {
    ".neta": ("Netica's binary format", "save it in Netica as .dne"),
    ".hkb": ("a Hugin knowledge base", "save it in Hugin as .net"),
    ".oobn": ("an object-oriented Hugin network", "save its run-time domain in Hugin as .net"),
    ".dsl": ("GeNIe's early DSL format", "save it in GeNIe as .xdsl"),
    ".erg": ("Ergo's format", "open it in GeNIe and save it as .xdsl"),
    ".dsc": ("Microsoft's DSC format", "export BIF, as with bnlearn's write.bif"),
    ".xbn": ("Microsoft's XBN format", "export BIF, as with pgmpy's XBNReader and BIFWriter"),
    ".rda": ("R's data format", "export BIF, as with bnlearn's write.bif"),
    ".pgmx": ("OpenMarkov's ProbModelXML", "export XMLBIF 0.3, BIF or Hugin NET"),
    ".xbl": ("BayesiaLab's format", "export BIF or Hugin NET"),
    ".cmpx": ("AgenaRisk's format", "export BIF or Hugin NET"),
    ".bayes": ("Bayes Server's format", "export BIF or Hugin NET"),
    ".elv": ("Elvira's format", "export BIF or Hugin NET"),
    ".pmml": ("PMML", "export BIF or Hugin NET"),
    ".o3prm": ("aGrUM's O3PRM format", "export BIF from aGrUM"),
    ".opsa": ("an Open-PSA fault tree", "model its gates in GeNIe and save that as .xdsl"),
    ".pkl": ("a Python pickle", "export BIF, or pass the pgmpy model to abductor in Python"),
}
_ALIKE = {".rds": ".rda", ".rdata": ".rda", ".cmp": ".cmpx", ".pickle": ".pkl"}
_OF_XML_ROOT = {
    "analysisnotebook": _OF_EXTENSION[".xbn"],
    "probmodelxml": _OF_EXTENSION[".pgmx"],
    "opsa-mef": _OF_EXTENSION[".opsa"],
    "open-psa": _OF_EXTENSION[".opsa"],
    "pmml": _OF_EXTENSION[".pmml"],
}
_SAVE_A_TABLE = "save the table as CSV, .xlsx or Parquet"
_TABLE_OF_START = {
    rb"\xd0\xcf\x11\xe0": "an .xls workbook, or one with a password",
    rb"PK\x03\x04.{26}mimetype": "an OpenDocument spreadsheet",
    rb"ARROW1\0": "a Feather table",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"<stata_dta>|[q-s][\x01\x02]\x01\0": "a Stata table",
    rb"\$FL[23]@": "an SPSS table",
    rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:!DOCTYPE html|html|table)\b": "an HTML page",
    rb"SQLite format 3\0": "an SQLite database",
    rb"BZh\d1AY|\xfd7zXZ|\(\xb5/\xfd": "a bzip2, xz or zstd archive",
}


def refuse_extension(extension: str) -> None:
    if known := _OF_EXTENSION.get(_ALIKE.get(extension, extension)):
        raise _not_read(*known)


def refuse_xml(root: str, version: str) -> None:
    if root in _OF_XML_ROOT:
        raise _not_read(*_OF_XML_ROOT[root])
    if root == "xmlbif":  # UnBBayes' own later versions, which share little but the name.
        raise _not_read(f"XMLBIF version {version or '0.4'}", "export Hugin NET, BIF or XMLBIF 0.3")


def refuse_table(start: bytes) -> None:
    for pattern, name in _TABLE_OF_START.items():
        if re.match(pattern, start, re.DOTALL):
            raise _not_read(name, _SAVE_A_TABLE)
    if re.match(rb"(?:\xef\xbb\xbf)?\s*<\?xml", start) and (
        root := re.search(rb"<(\w[\w:.-]*)", start)
    ):
        raise _not_read(f"XML whose root is <{root[1].decode()}>", _SAVE_A_TABLE)


def require(kind: str, *modules: str) -> None:
    """Load the modules of the extra `tables` that files of this `kind` need."""
    try:
        for module in modules:
            import_module(module)
    except ModuleNotFoundError:
        advice = f"{extra_advice('tables')}, or use CSV"
        raise InputError(f"{kind} needs {modules[0]}: {advice}") from None
    except (ImportError, MemoryError) as error:
        advice = "if `ulimit -v` is set, raise it, or use CSV"
        raise InputError(f"{modules[0]} cannot be loaded ({error!r}); {advice}") from None


def _not_read(name: str, advice: str) -> InputError:
    return InputError(f"the file is {name}, which is not read; {advice}")
