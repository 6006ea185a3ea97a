"""Input past a limit is refused, without the memory that it claims."""

import io
import os
import resource
import struct
import zipfile

import numpy as np
import pytest
from helpers import save_table, write_list

from lrtools.runtime import cgroups


def matrix_header(rows, columns):
    return b"FM " + struct.pack("<bibi", 4, rows, 4, columns)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def model_claiming(shape):
    array = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        array, {"descr": "<f8", "fortran_order": False, "shape": shape}
    )
    header = '{"format_version": 1, "kind": "ubm", "record": {"made_by": ""}, "model": {"weights": "0.npy"}}'
    return zipped({"header.json": header, "0.npy": array.getvalue()})


def bomb():
    """Its directory says that the member unpacks to 4 GB."""
    data = bytearray(zipped({"header.json": bytes(10**6)}))
    struct.pack_into("<I", data, data.index(b"PK\1\2") + 24, 4 * 10**9)
    return data


@pytest.fixture
def capped(cli):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))

    env = os.environ | {"OMP_NUM_THREADS": "1"}  # Each BLAS thread reserves address space.
    return lambda line: cli(line, status=1, preexec_fn=cap, env=env).stderr


@pytest.mark.parametrize(
    ("command", "data", "message"),
    [
        ("copy-table", b"u \0B" + matrix_header(2**30, 2**30), "the limit is"),
        ("copy-table", b"u \0B" + matrix_header(2**19, 2**10), "more than memory allows"),
        ("copy-table", b"u \0BCM2 " + struct.pack("<ffii", 0, 1, 2**30, 2**30), "the limit is"),
        ("copy-ubm", b"\0B<DiagGMM> <INV_VARS> " + matrix_header(2**30, 56), "the limit is"),
        ("copy-ubm", bomb(), "unpacks to over"),
        ("copy-ubm", model_claiming((10**6, 10**6)), "not a whole lrtools ubm file"),
    ],
    ids=["matrix", "matrix within the limit", "compressed", "DiagGmm", "zip", "array"],
)
def test_a_huge_claim_is_refused_within_a_gigabyte(capped, tmp_path, command, data, message):
    (tmp_path / "huge").write_bytes(data)
    refusal = capped(f"{command} huge copy")
    assert "huge" in refusal and message in refusal and not (tmp_path / "copy").exists()


def test_too_many_vectors_are_refused_before_they_are_read(capped, tmp_path):
    save_table(tmp_path / "one.ark", {"u": np.ones(57344)})
    write_list(
        tmp_path / "v.scp", {"0": "one.ark:2"} | dict.fromkeys(range(1, 20000), "absent.ark:2")
    )
    write_list(tmp_path / "key", {number: number % 2 for number in range(20000)})
    refusal = capped("train-svm --solver gram v.scp key svm")
    assert "GB, but this job may use 1.0 GB" in refusal and "20000 vectors" in refusal


def test_the_limits_of_every_enclosing_control_group_count(tmp_path, monkeypatch):
    files = {
        "own": "4:memory:/batch\n3:cpu,cpuacct:/\n0::/slurm/job\n",
        "slurm/job/memory.max": "max\n",
        "slurm/memory.max": "2000\n",
        "slurm/job/cpu.max": "150000 100000\n",
        "memory/batch/memory.limit_in_bytes": "3000\n",
        "cpu,cpuacct/cpu.cfs_quota_us": "-1\n",
        "cpu,cpuacct/cpu.cfs_period_us": "100000\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cgroups, "_MEMBERSHIPS", tmp_path / "own")
    monkeypatch.setattr(cgroups, "_ROOT", tmp_path)
    assert (cgroups.memory_limits(), cgroups.core_limits.__wrapped__()) == ([2000, 3000], [2])
