import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
FOLDERS = ["signatures", "programs", "metrics", "compiled", "train", "eval"]


def test_the_wheel_holds_every_source_file_inside_the_package(tmp_path):
    source = tmp_path / "source"
    for folder in ["veridic", *FOLDERS]:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    files = [path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()]
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=source, check=True, capture_output=True
    )
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == {name if name.startswith("veridic/") else f"veridic/{name}" for name in files}
