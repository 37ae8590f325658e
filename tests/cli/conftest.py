import pytest

from nirpy.cli.main import main


@pytest.fixture
def here(tmp_path, monkeypatch, capsys):
    """Run a command in this process, in `tmp_path`, and give its standard error."""
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0, command=None):
        ended = main([str(word) for word in words], command)
        errors = capsys.readouterr().err
        assert ended == status, errors
        return errors

    return run
