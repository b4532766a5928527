"""OpenCode has no command hooks. Our plugin.js chooses the events, and sends them in the common shape."""

from memoryapp.clients.common_hooks import CommonHooks

HOOKS = CommonHooks()
