import subprocess
import sys

import pytest

from tests.platform.support import board_rows, install_plugins, sepbench, up, with_site, write_suite


def test_a_new_plugin_installs_passes_and_is_ranked_locally_and_on_a_server(tmp_path):
    package, site, suite = (
        tmp_path / "sepbench-my-method",
        tmp_path / "site",
        write_suite(tmp_path, seconds=3),
    )
    site.mkdir()
    environment = with_site(site)
    sepbench("plugin", "new", "my-method", cwd=tmp_path)
    with up(
        tmp_path / "served", "--workers", 1, env=environment
    ) as platform:  # already running at the install
        install = ["install", "--no-deps", "--no-index", "--no-build-isolation", "--target", site, package]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
        subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=package, env=environment, check=True)
        assert "FAIL" not in sepbench("plugin", "check", "my-method", env=environment).stdout
        command = ("run", suite, "-m", "my-method", "-f", "json")
        local = board_rows(sepbench(*command, "--store", tmp_path / "local", env=environment))["my-method"]
        served = board_rows(sepbench(*command, "--server", platform.address))["my-method"]
    assert local["rank"] == served["rank"] == 1
    assert local["sdri"] == served["sdri"] > 1


@pytest.mark.parametrize("name", ["auxiva", "mixture", "cli", "../up", "Two Words"])
def test_a_taken_or_unusable_name_is_refused(tmp_path, name):
    assert "name" in sepbench("plugin", "new", name, cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_clash_of_names_is_an_error_for_that_name_alone(tmp_path):
    install_plugins(tmp_path, "impostor", "def nm(mixture): return mixture\n", {"nm": "nm"})
    listing = sepbench("methods", "-f", "csv", env=with_site(tmp_path)).stdout
    (unavailable,) = [line for line in listing.splitlines() if "UNAVAILABLE" in line]
    assert "two different plugins are named 'nm'" in unavailable
    assert "\nauxiva," in listing
