from django.urls import path

from memoryapp.web.accounts import joining, sessions, single_sign_on, team

urlpatterns = [
    path("sign-in/", sessions.sign_in, name="sign-in"),
    path("sign-in/<slug:token>/", sessions.follow_link, name="sign-in-link"),
    path("sign-out/", sessions.sign_out, name="sign-out"),
    path("sso/", single_sign_on.begin, name="sso"),
    path("sso/callback/", single_sign_on.callback, name="sso-callback"),
    path("invitations/<slug:token>/", joining.join, name="invitation"),
    path("tenants/<uuid:tenant_id>/switch/", sessions.switch_tenant, name="tenant-switch"),
    path("settings/team/", team.team, name="team"),
    path("settings/team/edit/", team.edit_tenant, name="tenant-edit"),
    path("settings/team/password/", team.change_password, name="password-change"),
    path("settings/team/invite/", team.invite, name="invite"),
    path(
        "settings/team/invited/<uuid:invitation_id>/withdraw/",
        team.withdraw_invitation,
        name="invitation-withdraw",
    ),
    path("settings/team/members/<uuid:membership_id>/admin/", team.set_admin, name="member-admin"),
    path("settings/team/members/<uuid:membership_id>/remove/", team.remove_member, name="member-remove"),
]
