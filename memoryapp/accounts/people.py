"""People, tenants, and the memory that each membership brings."""

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.db.models import F, QuerySet

from memoryapp.errors import Code, Refusal
from memoryapp.models import Membership, Memory, Tenant, User
from memoryapp.models.transactions import write_transaction
from memoryapp.text import fold, one_line

OWNER_USERNAME = "owner"
PERSONAL_SLUG = "personal"
BUILTIN_AGENT_NAME = "Built-in chat"
PROFILE_NAME = "About you"
PROFILE_GUIDANCE = "Who the user is and how they like to work: name, role, languages and lasting preferences."


def open_memories() -> QuerySet[Memory]:
    """A memory is open while its person is active and a member of its tenant."""
    return Memory.objects.filter(user__is_active=True, tenant__memberships__user=F("user"))


def memories_of(user: User) -> QuerySet[Memory]:
    return open_memories().filter(user=user).select_related("tenant").order_by("created_at")


def add_member(*, user: User, tenant: Tenant, is_admin: bool = False) -> Memory:
    with write_transaction():
        Membership.objects.get_or_create(user=user, tenant=tenant, defaults={"is_admin": is_admin})
        memory, is_new = Memory.objects.get_or_create(
            user=user, tenant=tenant, defaults={"keep_figures_out": settings.TEAM_MODE}
        )
        if is_new:
            memory.agents.create(name=BUILTIN_AGENT_NAME, is_builtin=True, learn_from_chats=True)
            memory.categories.create(
                name=PROFILE_NAME, name_key=fold(PROFILE_NAME), guidance=PROFILE_GUIDANCE, is_profile=True
            )
    return memory


def owner_memory() -> Memory:
    """The one memory of single-user mode, made on first use."""
    if memory := Memory.objects.filter(tenant__slug=PERSONAL_SLUG).order_by("created_at").first():
        return memory
    with write_transaction():
        user, _ = User.objects.get_or_create(
            username=OWNER_USERNAME, defaults={"password": make_password(None)}
        )
        tenant, _ = Tenant.objects.get_or_create(slug=PERSONAL_SLUG, defaults={"name": "Personal"})
        return add_member(user=user, tenant=tenant, is_admin=True)


def find_user(name: str) -> User | None:
    return User.objects.filter(username=one_line(name).lower()).first()


def user_named(name: str) -> User:
    if user := find_user(name):
        return user
    raise Refusal(Code.NOT_FOUND, f"There is no user '{name}'. `memoryapp user list` shows them.")


def tenant_named(name: str) -> Tenant:
    if tenant := Tenant.objects.filter(slug=name).first() or Tenant.objects.filter(name=name).first():
        return tenant
    raise Refusal(Code.NOT_FOUND, f"There is no tenant '{name}'. `memoryapp tenant list` shows them.")


def chosen_memory(*, user: str | None, tenant: str | None) -> Memory:
    """The memory that a command's --user and --tenant name."""
    if not settings.TEAM_MODE:
        if user or tenant:
            raise Refusal(Code.INVALID, "--user and --tenant are for team mode. Set MEMORYAPP_MODE=team.")
        return owner_memory()
    if not user:
        raise Refusal(Code.INVALID, "In team mode, say whose memory with --user (and --tenant).")
    memories = memories_of(user_named(user))
    found = list(memories.filter(tenant=tenant_named(tenant)) if tenant else memories)
    if not found:
        raise Refusal(Code.NOT_FOUND, f"{user} is not a member of {tenant or 'any tenant'}.")
    if len(found) > 1:
        slugs = ", ".join(memory.tenant.slug for memory in found)
        raise Refusal(Code.INVALID, f"{user} is in several tenants. Choose one with --tenant: {slugs}.")
    return found[0]
