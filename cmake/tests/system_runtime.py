"""Keeps the compiler's own runtime libraries out of reach of what is installed."""

import re
import subprocess
from pathlib import Path


def list_system_library_directories():
    """Where Debian's libstdc++, libgcc and OpenMP are. The linker cache may prefer others."""
    files = subprocess.check_output(
        ["dpkg", "-L", "libstdc++6", "libgcc-s1", "libgomp1"], text=True
    )
    pattern = r"^(.*)/lib(?:stdc\+\+|gcc_s|gomp)\.so\.\d$"
    return sorted(set(re.findall(pattern, files, re.M)))


SYSTEM_RUNTIME = {"LD_LIBRARY_PATH": ":".join(list_system_library_directories())}


def assert_uses_system_runtime(test, prefix):
    """Each program and plug-in resolves every symbol version from `prefix` or from the system."""
    allowed = [prefix, *list_system_library_directories(), "/lib", "/usr/lib"]
    plugins = sorted(prefix.glob("lib/kernelgate/plugins/*.so"))
    test.assertGreaterEqual(len(plugins), 2)
    for file in [prefix / "bin/kernelgate", prefix / "bin/kernelgate-host", *plugins]:
        output = subprocess.check_output(
            ["/usr/bin/ldd", file], env=SYSTEM_RUNTIME, stderr=subprocess.STDOUT, text=True
        )
        test.assertNotIn("not found", output, file)
        for library in re.findall(r"=> (.*) \(0x", output):
            test.assertTrue(any(map(Path(library).is_relative_to, allowed)), (file, library))
