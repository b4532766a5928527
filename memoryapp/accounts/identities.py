"""Which account a single sign-on belongs to. It never lets in someone who was not invited or added."""

from collections.abc import Mapping
from typing import Any

from memoryapp.accounts.invitations import accept, open_invitations
from memoryapp.accounts.people import find_user
from memoryapp.accounts.users import clean_email, new_user, save_new_user
from memoryapp.errors import Code, Refusal
from memoryapp.models import Identity, User
from memoryapp.models.transactions import write_transaction


def user_for_claims(*, claims: Mapping[str, Any], signed_in: User | None) -> User:
    """`claims` come from a validated ID token."""
    identity = {"issuer": claims["iss"], "subject": str(claims["sub"])[:255]}
    with write_transaction():
        known = Identity.objects.filter(**identity).first()
        user = known.user if known else _by_email(claims, signed_in)
        if not user.is_active:
            raise Refusal(Code.FORBIDDEN, "This account is disabled. Ask whoever runs this server.")
        if not known:
            user.identities.create(**identity)
            user.email_confirmed = True
            user.save(update_fields=["email_confirmed"])
        # A newcomer has nowhere else to go; a member accepts further invitations by their links.
        if not user.memberships.exists():
            for invitation in open_invitations().filter(email=user.username):
                accept(invitation=invitation, user=user)
    return user


def _by_email(claims: Mapping[str, Any], signed_in: User | None) -> User:
    # Microsoft Entra sends no email_verified. Its xms_edov says that the address's domain is verified.
    vouched = claims.get("email_verified", claims.get("xms_edov"))
    if vouched not in (True, "true", "1") or not claims.get("email"):
        raise Refusal(Code.FORBIDDEN, "Your sign-in provider did not vouch for an email address.")
    email = clean_email(str(claims["email"]))
    user = find_user(email)
    if user is None:
        if not open_invitations().filter(email=email).exists():
            raise Refusal(Code.FORBIDDEN, f"{email} has not been invited. Ask an admin for an invitation.")
        return save_new_user(new_user(email=email))
    # Whoever held the invitation's link chose this account's password, and may not be its owner.
    if not user.email_confirmed and user != signed_in:
        raise Refusal(Code.FORBIDDEN, "Sign in with your password, then connect single sign-on under Team.")
    if user.identities.filter(issuer=claims["iss"]).exists():
        raise Refusal(
            Code.FORBIDDEN, f"{email} belongs to another identity at this provider. Ask the operator."
        )
    return user
