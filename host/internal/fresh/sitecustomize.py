# Python runs this at each start in a fresh copy. An editable install names the workspace by its path,
# so without this the copy's tests would import the workspace's code. qed sets ORIGINAL and COPY above.
import os
import sys


def redirect(path):
    real = os.path.realpath(path) if os.path.isabs(path) else ""
    if real == ORIGINAL or real.startswith(ORIGINAL + os.sep):
        return COPY + real[len(ORIGINAL):]
    return path


def redirect_table(table):
    for name, paths in table.items():
        table[name] = [redirect(path) for path in paths] if isinstance(paths, list) else redirect(paths)


sys.path[:] = [redirect(path) for path in sys.path if path != os.path.dirname(__file__)]

# Setuptools, and the editables package that Hatch and PDM use, can also keep the paths in an import hook.
for module_name, module in list(sys.modules.items()):
    if module_name.startswith("__editable__"):
        redirect_table(getattr(module, "MAPPING", {}))
        redirect_table(getattr(module, "NAMESPACES", {}))
    elif module_name == "editables.redirector":
        redirect_table(getattr(module.RedirectingFinder, "_redirections", {}))

# This file has taken the place of the installation's own sitecustomize, which must run too.
this = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    sys.modules["sitecustomize"] = this
