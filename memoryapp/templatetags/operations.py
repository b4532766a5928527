from django import template

from memoryapp.memory.operations import worth_showing
from memoryapp.models import Memory, Operation

register = template.Library()


@register.simple_tag
def operations_of(memory: Memory) -> list[Operation]:
    return list(worth_showing(memory))
