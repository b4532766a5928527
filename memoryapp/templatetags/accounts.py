from django import template
from django.conf import settings

from memoryapp.accounts.people import memories_of
from memoryapp.models import Tenant, User
from memoryapp.web.agents.guides import command_here

register = template.Library()


@register.simple_tag
def tenants_of(user: User) -> list[Tenant]:
    """None in single-user mode, which has no account menu."""
    return [memory.tenant for memory in memories_of(user)] if settings.TEAM_MODE else []


register.simple_tag(command_here)
