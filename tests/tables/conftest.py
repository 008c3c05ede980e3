import pytest

from regpoly.tables import text


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(params=["python", "duckdb"])
def route(request, monkeypatch):
    """Run a test as small files are read, and again as large ones are: in blocks, by DuckDB."""
    if request.param == "duckdb":
        monkeypatch.setattr(text, "SMALL_FILE", 0)
        monkeypatch.setattr(text, "BLOCK_SIZE", 200)
