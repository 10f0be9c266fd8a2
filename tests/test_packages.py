"""The examples, run from the installed wheel and tarball."""

import shutil
import sys

import pytest
from rig import ROOT

import touchline


@pytest.fixture(scope="module", autouse=True)
def examples(project):
    for language in ("python", "node"):
        shutil.copytree(ROOT / "examples" / language, project.folder, dirs_exist_ok=True)


@pytest.mark.parametrize("folder", ["venv/bin", "node_modules/.bin"])
@pytest.mark.parametrize("program", ["touchline", "touchline-mcp"])
def test_each_package_holds_both_programs(project, folder, program):
    assert (project.folder / folder / program).resolve().is_relative_to(project.folder)
    assert project.run(f"{folder}/{program}", "--version") == f"{program} {touchline.__version__}\n"


@pytest.mark.parametrize(
    "place", ["venv/lib/*/site-packages/touchline-*.dist-info/extra_metadata", "node_modules/touchline"]
)
def test_each_package_holds_the_licences(project, place):
    [folder] = project.folder.glob(place)
    [crates] = [file.read_text() for file in folder.rglob("NOTICE-CRATES")]
    assert "Apache License" in (folder / "LICENSE").read_text() and "Lucide" in (folder / "NOTICE").read_text()
    assert all(f"\n  {name} " in crates for name in ("tonic", "rmcp", "pyo3", "napi")) and "proptest" not in crates
    assert "Tokio Contributors" in crates and str(ROOT) not in crates


@pytest.mark.parametrize(
    ("words", "offered"), [(["touchline", "tr"], "trace"), (["touchline-mcp", "--comp"], "--compat")], ids=str
)
def test_bash_completes(project, words, offered):
    script = """source <("venv/bin/$1" completions bash); COMP_WORDS=("$@") COMP_CWORD=1
        $(complete -p "$1" | sed 's/.*-F //; s/ .*//') "$1" "$2" "$1"; echo "${COMPREPLY[@]}" """
    assert project.run("bash", "-c", script, "bash", *words).split() == [offered]


def test_python_scripts_find_the_service_with_no_virtual_environment_active(project, site):
    def script(name):
        return project.run("env", "PATH=/usr/bin:/bin", "venv/bin/python", name, site).splitlines()

    assert project.run("python", "-c", "import touchline; print(touchline.__file__)").startswith(str(project.folder))
    assert script("order.py") == ["1 × basil Remove"]
    assert script("order_aio.py") == [f"1 × {seed} Remove" for seed in ("basil", "dill", "sage")]


def test_pytest(project, site):
    assert "2 passed" in project.run("python", "-m", "pytest", "test_order.py", f"--touchline-base-url={site}")


def test_commonjs(project, site):
    assert project.run("node", "order.cjs", site) == "1 × basil Remove\n"


def test_node_test(project, site):
    assert "# pass 1" in project.run("node", "--test", "--test-reporter=tap", "order.test.mjs", APP_URL=site)


def test_vitest(project, site):
    said = project.run("node", "node_modules/vitest/vitest.mjs", "run", "order.spec.mts", APP_URL=site, NO_COLOR="1")
    assert "Tests  1 passed" in said


def test_the_packages_carry_their_types(project):
    """Each checker also fails on a suppression that is not needed, so types that are missing or `any` show."""
    misuse = "connect().browser().locator('a').fill(1)"
    (project.folder / "misuse.py").write_text(f"from touchline import connect\n{misuse}  # type: ignore[arg-type]\n")
    python = ["order.py", "order_aio.py", "misuse.py"]
    project.run(sys.executable, "-m", "mypy", "--strict", "--python-executable=venv/bin/python", *python)
    misuse = "(await (await connect()).browser()).locator('a').fill(1)"
    (project.folder / "misuse.mts").write_text(f"import {{ connect }} from 'touchline';\n// @ts-expect-error\n{misuse}")
    flags = ["--strict", "--noEmit", "--allowJs", "--checkJs", "--module", "nodenext", "--target", "es2022"]
    project.run("node", "node_modules/typescript/bin/tsc", *flags, "order.cjs", "order.test.mjs", "misuse.mts")
