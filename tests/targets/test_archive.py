import os
import subprocess

import pytest

from benchlab.targets import archive
from tests.support import need_programs


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("tar", [["tar"], ["busybox", "tar"]], ids=" ".join)
def test_real_tars_read_long_names_links_modes_and_empty_folders(tmp_path, tar, compressed):
    need_programs(tar[0])
    (tmp_path / "program").write_text("content")
    (tmp_path / "program").chmod(0o500)
    os.utime(tmp_path / "program", (0, 1_000_000))
    (tmp_path / "link").symlink_to("program")
    name = f"é {'long' * 40}/copy"
    with archive.packed({name: tmp_path / "link"}, ["empty"], compressed=compressed) as bundle:
        subprocess.run([*tar, "-xzf" if compressed else "-xf", bundle], cwd=tmp_path, check=True)
    status = (tmp_path / name).lstat()
    assert (tmp_path / name).read_text() == "content"
    assert (status.st_mode, status.st_mtime) == (0o100700, 1_000_000)
    assert (tmp_path / "empty").is_dir()
