import sys

import click

from memoryapp.cli.support import set_up

password_option = click.option(
    "--password", "ask_password", is_flag=True, help="Ask for a password, or read it from standard input."
)


@click.group()
def command() -> None:
    """Manage accounts, for team mode."""


@command.command()
@click.argument("email")
@click.option("--tenant", metavar="SLUG", help="Add them to this tenant.")
@click.option("--admin", is_flag=True, help="As one of its admins.")
@password_option
def create(email: str, tenant: str | None, admin: bool, ask_password: bool) -> None:
    """Make an account. Without a password, they sign in by single sign-on or `memoryapp link`."""
    if admin and not tenant:
        raise click.UsageError("--admin needs --tenant.")
    set_up()
    from memoryapp.accounts import people, users

    joined = people.tenant_named(tenant) if tenant else None
    password = _read_password() if ask_password else None
    user = users.save_new_user(users.new_user(email=email, password=password, email_confirmed=True))
    if joined:
        people.add_member(user=user, tenant=joined, is_admin=admin)
    click.echo(f"Made an account for {user.username}.")


@command.command()
@click.argument("email")
def adopt(email: str) -> None:
    """Give the data of single-user mode to an account with this address."""
    set_up()
    from memoryapp.accounts.users import adopt_owner

    user = adopt_owner(email=email)
    click.echo(
        f"{user.username} now has it all. Set a password with: memoryapp user password {user.username}"
    )


@command.command("list")
def list_users() -> None:
    """List accounts and their tenants."""
    set_up()
    from memoryapp.models import User

    for user in User.objects.order_by("username").prefetch_related("memberships__tenant"):
        tenants = [
            each.tenant.slug + (" (admin)" if each.is_admin else "") for each in user.memberships.all()
        ]
        click.echo(f"{user.username}{'' if user.is_active else ' (disabled)'}  {', '.join(tenants)}".rstrip())


@command.command()
@click.argument("email")
def password(email: str) -> None:
    """Set a password, asked for or read from standard input."""
    set_up()
    from memoryapp.accounts import people, users

    users.set_password(user=people.user_named(email), password=_read_password())
    click.echo("Password set.")


@command.command()
@click.argument("email")
def disable(email: str) -> None:
    """Stop an account's sign-ins and tokens. Its data stays."""
    _set_active(email, active=False)


@command.command()
@click.argument("email")
def enable(email: str) -> None:
    """Let a disabled account in again."""
    _set_active(email, active=True)


@command.command()
@click.argument("email")
@click.confirmation_option(prompt="Delete this account with its notes and chats in every tenant, for good?")
def delete(email: str) -> None:
    """Delete an account and all that it holds. This cannot be undone."""
    set_up()
    from memoryapp.accounts import people, users

    users.delete_user(user=people.user_named(email))
    click.echo(f"Deleted {email}.")


def _set_active(email: str, *, active: bool) -> None:
    set_up()
    from memoryapp.accounts import people, users

    users.set_active(user=people.user_named(email), active=active)
    click.echo(f"{email} is {'enabled' if active else 'disabled'}.")


def _read_password() -> str:
    """Never an argument, which other users of the machine could read."""
    if sys.stdin.isatty():
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline(4_096).rstrip("\r\n")
