"""cukiln.install()"""

import os
import sys

from cukiln._hooks import frameworks
from cukiln._program import run_program


def install() -> None:
    """Routes the frameworks' compiles through cukiln from now on, as `cukiln run` does.

    It works before or after they are imported, and for the processes that this one starts. A
    RuntimeWarning names any framework that it cannot reach. Calling it again changes nothing.
    """
    for assignment in run_program("--routing", sys.executable).split(b"\0")[:-1]:
        name, _, value = assignment.partition(b"=")
        os.environb[name] = value
    # torch.compile makes its workers' PYTHONPATH from sys.path.
    start_up_folder = os.environ["PYTHONPATH"].split(os.pathsep)[0]
    if start_up_folder not in sys.path:
        sys.path.insert(1, start_up_folder)
    frameworks.watch_imports()
    frameworks.hook_imported()
