import pytest

from regpoly.tables import blocks, text


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(params=["whole", "blocks", "records"])
def route(request, monkeypatch):
    """Run a test as small files are read, as large ones are, and as irregular lines are."""
    if request.param == "blocks":
        monkeypatch.setattr(text, "BLOCK_SIZE", 50)
    if request.param == "records":
        monkeypatch.setattr(blocks.Parser, "_regular", lambda *_: None)
