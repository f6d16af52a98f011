import gzip
import os
import subprocess
import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import datasets
import pytest

from veridic.errors import UsageError
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.eval.benchmarks.files import HUB, File, read
from veridic.settings import home

PUBLIC = [name for name, benchmark in BENCHMARKS.items() if benchmark.source != "the veridic package"]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The address of a loopback server for the files in `tmp_path`."""
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", '\ufeffa,b\r\nNA,007\r\nnull,"x\r\ny"\r\n', [{"a": "NA", "b": "007"}, {"a": "null", "b": "x\ny"}]),
        ("a.txt", 'a\tb\n"open\t1\nshut\t2\n', [{"a": '"open', "b": "1"}, {"a": "shut", "b": "2"}]),
        ("a.jsonl", '{"a": "2001-02-03"}\n{"a": ["x\u2028y"]}\n', [{"a": "2001-02-03"}, {"a": ["x\u2028y"]}]),
        ("lines.json", '{"a": 1}\n{"a": 2}', [{"a": 1}, {"a": 2}]),
        ("odd [name]/a.json", '{"data": []}', [{"data": []}]),
    ],
)
def test_values_arrive_as_written(write, name, content, expected):
    assert read(write(name, content) / name) == expected


def test_a_gzipped_copy_is_read(tmp_path):
    (tmp_path / "copy.json.gz").write_bytes(gzip.compress(b'[{"a": 1}]'))
    assert File("whole.json", "unused", copies=("copy.json",)).records(tmp_path) == [{"a": 1}]


def test_a_changed_file_is_read_again(write):
    read(write("a.json", [{"a": 1}]) / "a.json")
    assert read(write("a.json", [{"a": 22}]) / "a.json") == [{"a": 22}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", b'[{"a": '),
        ("a.json", b""),
        ("a.csv", b"a\n\xff\n"),
        ("a.json.gz", b"plain"),
        ("a.json.gz", gzip.compress(b"[]", mtime=0)[:-9]),
    ],
)
def test_a_damaged_file_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UsageError, match=f"Cannot read .*{name}"):
        read(tmp_path / name)


def test_a_file_with_other_columns_is_refused(write):
    with pytest.raises(UsageError, match=r"qags are not in the published format .*'article'"):
        BENCHMARKS["qags"].rows(data=write("qags/mturk_cnndm.jsonl", [{"text": "x"}]))


@pytest.mark.parametrize("name", PUBLIC)
def test_a_folder_without_the_file_says_where_to_get_it_and_where_to_put_it(name, tmp_path):
    with pytest.raises(UsageError, match=rf"^[^\n]*Get it from http\S+ [^\n]*save it as {tmp_path}/\S+$"):
        BENCHMARKS[name].rows(data=tmp_path)


def test_offline_every_benchmark_says_where_to_get_it_and_nothing_else():
    code = f"""
from veridic.errors import UsageError
from veridic.eval.benchmarks.catalog import BENCHMARKS
for name in {PUBLIC}:
    try:
        BENCHMARKS[name].rows()
    except UsageError as error:
        print(error)
"""
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1"}
    done = subprocess.run([sys.executable, "-c", code], env=offline, capture_output=True, text=True, check=True)
    lines = done.stdout.splitlines()
    assert len(lines) == len(PUBLIC)
    assert all(line.startswith("Cannot download http") and line.endswith("--data DIR.") for line in lines)
    assert done.stderr == ""


def test_a_file_is_downloaded_once(site, write):
    folder = write("rows.csv", "a\nNA\n")
    file = File("toy/rows.csv", f"{site}/rows.csv")
    assert file.records(None) == [{"a": "NA"}]
    (folder / "rows.csv").unlink()
    assert file.records(None) == [{"a": "NA"}]


def test_a_member_of_a_downloaded_archive_is_read(site, tmp_path):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        archive.writestr("Set/test.csv", b"a\rcaf\xe9\r")
    file = File("toy/test.csv", f"{site}/set.zip", member="Set/test.csv", encoding="latin-1")
    assert file.records(None) == [{"a": "café"}]


def test_a_file_that_has_moved_says_what_to_do(site):
    with pytest.raises(UsageError, match=r"Cannot download .*gone.json: .*404.*DIR/toy/rows.json"):
        File("toy/rows.json", f"{site}/gone.json").records(None)


def test_a_hugging_face_set_is_loaded_by_name(monkeypatch):
    def load_dataset(name, split, cache_dir):
        return datasets.Dataset.from_list([{"name": name, "split": split, "cache": cache_dir}])

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    assert File("toy.jsonl", f"{HUB}maker/toy").records(None) == [
        {"name": "maker/toy", "split": "test", "cache": str(home() / "datasets")}
    ]
    assert datasets.is_progress_bar_enabled()
