import click

from memoryapp.cli.support import set_up
from memoryapp.errors import Code, Refusal
from memoryapp.text import counted

admin_option = click.option("--admin", is_flag=True, help="As an admin.")


@click.group()
def command() -> None:
    """Manage tenants and their members, for team mode."""


@command.command()
@click.argument("name")
@click.option("--slug", default="", help="Its name in commands. The default is made from NAME.")
def create(name: str, slug: str) -> None:
    """Make a tenant, and print its slug."""
    set_up()
    from memoryapp.accounts.tenants import create_tenant

    click.echo(create_tenant(name=name, slug=slug).slug)


@command.command("list")
def list_tenants() -> None:
    """List tenants: slug, name and how many members."""
    set_up()
    from django.db.models import Count

    from memoryapp.models import Tenant

    for tenant in Tenant.objects.annotate(members=Count("memberships")).order_by("slug"):
        click.echo(f"{tenant.slug}  {tenant.name}  ({counted(tenant.members, 'member')})")


@command.command()
@click.argument("slug")
@click.argument("email")
@admin_option
def invite(slug: str, email: str, admin: bool) -> None:
    """Print an invitation's link. It works once, for a week."""
    set_up()
    from memoryapp.accounts import invitations, people

    click.echo(invitations.invite(tenant=people.tenant_named(slug), email=email, is_admin=admin))


@command.command()
@click.argument("slug")
@click.argument("email")
@admin_option
def add(slug: str, email: str, admin: bool) -> None:
    """Add an account to a tenant, or make a member an admin."""
    set_up()
    from memoryapp.accounts import people, tenants

    tenant, user = people.tenant_named(slug), people.user_named(email)
    people.add_member(user=user, tenant=tenant)
    if admin:
        tenants.set_admin(membership=tenant.memberships.get(user=user), admin=True)
    click.echo(f"{user.username} is {'an admin' if admin else 'a member'} of {tenant.name}.")


@command.command()
@click.argument("slug")
@click.argument("email")
def remove(slug: str, email: str) -> None:
    """End a membership, and its tokens."""
    set_up()
    from memoryapp.accounts import people, tenants

    tenant = people.tenant_named(slug)
    membership = tenant.memberships.filter(user=people.user_named(email)).first()
    if membership is None:
        raise Refusal(Code.NOT_FOUND, f"{email} is not a member of {tenant.name}.")
    tenants.remove_member(membership=membership)
    click.echo(f"Removed {email} from {tenant.name}.")
