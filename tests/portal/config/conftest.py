import io

import pytest


@pytest.fixture
def config(application, tmp_path, monkeypatch):
    """config("apply", settings, "--prune", NAME="secret") runs the command, and gives all that it wrote."""
    from django.core.management import call_command

    from portal.config.files import to_yaml

    def run(action, content=None, *options, **variables):
        file, output = tmp_path / "errata.yaml", io.StringIO()
        if content is not None:
            file.write_text(content if isinstance(content, str) else to_yaml(content))
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            named = [] if content is None else [str(file)]
            call_command("config", action, *named, *options, stdout=output, stderr=output)
        return output.getvalue()

    return run
