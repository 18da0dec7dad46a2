from pathlib import Path

import openpyxl
import pytest

from abductor.formats.networks.loading import read_network


@pytest.fixture(scope="session")
def cases():
    return Path(__file__).parent / "cases"


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes under a name, and get the path."""

    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def edited(cases, saved):
    """Read a case's network after replacing each given text with the one after it."""

    def read(name, *changes):
        text = (cases / name).read_text()
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        return read_network(saved(name, text))

    return read


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "cases.xlsx")
        return tmp_path / "cases.xlsx"

    return workbook
