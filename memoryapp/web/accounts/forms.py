from django import forms

from memoryapp.accounts.tenants import NAME_LENGTH
from memoryapp.accounts.users import EMAIL_LENGTH, PASSWORD_LENGTH


def password_field(label: str, autocomplete: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(
        label=label, strip=False, max_length=PASSWORD_LENGTH, widget=widget, help_text=help_text
    )


class SignInForm(forms.Form):
    email = forms.CharField(
        max_length=EMAIL_LENGTH, widget=forms.EmailInput({"autocomplete": "username", "autofocus": True})
    )
    password = password_field("Password", "current-password")


class NewPasswordForm(forms.Form):
    password = password_field("New password", "new-password", "At least 10 characters, and not a common one.")


class ChangePasswordForm(NewPasswordForm):
    current = password_field("Current password", "current-password")


class InviteForm(forms.Form):
    email = forms.CharField(max_length=EMAIL_LENGTH, widget=forms.EmailInput({"autofocus": True}))
    is_admin = forms.BooleanField(label="Make them an admin", required=False)


class TenantForm(forms.Form):
    name = forms.CharField(max_length=NAME_LENGTH)
    enforce_figures_rule = forms.BooleanField(
        label="Keep figures and definitions out for everyone",
        help_text="Agents then cannot save values from data, or what a business term means, for any member.",
        required=False,
    )
