"""OpenCode has no command hooks. Our plugin.js chooses the events, and sends them in the common shape."""

from memoryapp.clients.common_hooks import CommonHooks


class OpenCodeHooks(CommonHooks):
    edit_tools = ("edit", "write", "apply_patch")
    shell_tools = logged_shell_tools = ("bash",)
    folder_argument = "workdir"
    # It marks a call as an error only where the command did not run.
    never_ran = ("",)


HOOKS = OpenCodeHooks()
