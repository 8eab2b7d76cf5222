import json
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

from driftsim.deploy import dashboard
from driftsim.simulator.cli import main, parser

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    assert main(["stack", str(folder)]) == 0
    return folder


@pytest.fixture(params=["checkout", "written"])
def stack(request):
    return DEPLOY if request.param == "checkout" else request.getfixturevalue("written")


def test_the_committed_dashboard_is_current():
    assert dashboard.FILE.read_text() == dashboard.as_json(), "run python -m driftsim.deploy.dashboard"


def test_the_dashboard_opens_on_the_bound_and_explains_every_panel():
    text = dashboard.FILE.read_text()
    board = json.loads(text)
    panels = [panel for panel in board["panels"] if panel["type"] != "row"]
    assert panels[0]["title"] == "Squared error against the bound"
    assert all(panel["description"] and panel["fieldConfig"]["defaults"]["unit"] for panel in panels)
    defined = {variable["name"] for variable in board["templating"]["list"]}
    assert {name for name in re.findall(r"\$\{?(\w+)", text) if not name.startswith("__")} == defined
    for panel in panels:
        queries = " ".join(target["expr"] for target in panel["targets"])
        assert not ("driftsim_bound_" in queries and re.search("marginal_error|joint_error|_kl_", queries))


def test_the_alert_rules_fire_when_they_should(program):
    subprocess.run(
        [program("promtool"), "test", "rules", Path(__file__).with_name("alerts_test.yml")], check=True
    )


@pytest.mark.parametrize("name", ["prometheus.yml", "local.yml"])
def test_prometheus_accepts_its_configuration(name, program):
    subprocess.run([program("promtool"), "check", "config", DEPLOY / "prometheus" / name], check=True)


def test_the_compose_file_is_valid_and_its_build_files_exist(stack, program):
    config = subprocess.check_output([program("docker-compose"), "config"], cwd=stack)
    build = yaml.safe_load(config)["services"]["simulator"]["build"]
    assert Path(build["context"], build["dockerfile"]).is_file()
    assert Path(build["context"], "pyproject.toml").is_file()


def test_every_path_that_a_container_is_told_of_is_mounted_from_one_that_exists(stack):
    volumes = (volume.split(":") for service in SERVICES.values() for volume in service["volumes"])
    mounts = {inside: stack / outside for outside, inside, *_ in volumes if outside.startswith(".")}
    assert len(mounts) == 5 and all(path.exists() for path in mounts.values())
    told = re.findall(r"[=\s](/etc/\S+)$", (stack / "compose.yaml").read_text(), re.MULTILINE)
    assert len(told) == 3
    for path in map(Path, told):
        (inside,) = (inside for inside in mounts if path.is_relative_to(inside))
        assert (mounts[inside] / path.relative_to(inside)).exists()


def test_images_are_pinned_ports_are_on_loopback_and_there_is_no_admin():
    for service in SERVICES.values():
        assert "build" in service or re.search(r":v?\d+\.\d+\.\d+", service["image"])
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))
    assert SERVICES["grafana"]["environment"]["GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"] == "true"


def test_the_containers_commands_parse_and_agree_with_each_other():
    train, serve, publish = (
        parser().parse_args([re.sub(r"\$\{\w+:-(.*)}", r"\1", word) for word in SERVICES[name]["command"]])
        for name in ("trainer", "simulator", "publisher")
    )
    assert (train.out, train.data, serve.broker) == (str(serve.model), publish.data, publish.broker)
    (job,) = yaml.safe_load((DEPLOY / "prometheus" / "prometheus.yml").read_text())["scrape_configs"]
    assert job["static_configs"] == [{"targets": [f"simulator:{serve.metrics_port}"]}]


def test_the_image_has_the_pinned_torch_and_is_not_root():
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    assert re.search(r"torch==\S+", dockerfile)[0] in (ROOT / "constraints.txt").read_text().split()
    assert re.findall(r"^USER (\S+)", dockerfile, re.MULTILINE) == ["10001"]


def test_the_written_source_has_this_project_s_requirements(written):
    theirs, ours = (tomllib.loads((top / "pyproject.toml").read_text()) for top in (written / "source", ROOT))
    names = ({re.match(r"[\w-]+", line)[0] for line in p["project"]["dependencies"]} for p in (theirs, ours))
    assert next(names) == next(names)
    assert theirs["project"]["scripts"] == ours["project"]["scripts"]


def test_a_folder_in_use_is_left_alone(tmp_path, capsys):
    (tmp_path / "compose.yaml").write_text("mine")
    assert main(["stack", str(tmp_path)]) == 2
    assert "not empty" in capsys.readouterr().err
    assert (tmp_path / "compose.yaml").read_text() == "mine"
