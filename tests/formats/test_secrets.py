import base64
import hashlib
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryapp.accounts.tokens import create_token
from memoryapp.formats.secrets import MASKED, find_secret, mask_secrets

# Put together here, so that this file holds nothing that a scanner would take for a key.
RANDOM = "a1B2c3D4" * 8
PEM = "PRIVATE " + "KEY-----"
JWT = ".".join(
    base64.urlsafe_b64encode(part).decode().rstrip("=")
    for part in (b'{"alg":"HS256"}', b'{"sub":"12"}', b"x" * 30)
)


@pytest.mark.parametrize(
    "text",
    [
        f"sk-{RANDOM[:32]}",
        "My key is sk-" + "abcdefghij" * 2,
        f"Use sk-proj-{RANDOM[:8]}_{RANDOM[:30]}.",
        f"(sk-ant-api03-{RANDOM})",
        f"密钥是sk-{RANDOM[:24]}",
        "sk-" + "abc123def456",
        "AKIA" + "IOSFODNN7EXAMPLE",
        f"ghp_{RANDOM[:36]}",
        f"github_pat_{RANDOM}",
        f"glpat-{RANDOM[:20]}",
        "xoxb-" + "1234-5678-abcdef",
        f"sk_test_{RANDOM[:24]}",
        f"AIza{RANDOM[:35]}",
        f"hf_{RANDOM[:34]}",
        JWT,
        "-----BEGIN ENCRYPTED " + "PRIVATE KEY-----",
        "postgres://app:" + "opensesame@db.internal/shop",
        "redis://:" + "opensesame@cache",
        "The password is hunter22.",
        "The wifi password is sunflower.",
        "password: swordfish",
        "My password's hunter22",
        "Log in as admin with password hunter22",
        "The password was changed to Hunter2!x",
        "The password is $uperS3cret",
        "The password for the user's home wifi network is Hunter2abc",
        "DB_PASS=Xk29fjw8s",
        "我的密码是Hunter2abc",
        "Mein Passwort ist Hunter2abc",
        "My bank PIN is 4821.",
        "My card number is 4111 1111 1111 1111",
        f"My API key {RANDOM[:32]}",
        f"Authorization: Basic {RANDOM[:28]}",
        "My password for the staging box is Tr0ub4dor&3",
        'The wifi passphrase is "correcthorse"',
        "DB_PASSWORD=" + "opensesame",
        f"api_key: {RANDOM[:32]}",
        "DB_PASSWORD_PROD=" + "Tr0ub4dor3",
        "DB_PASSWORD=" + "%Tr0ub(4dor3",
        "JWT_SECRET=" + "Leak3Jwt2024",
        "**Password:** " + "Tr0ub4dor3",
        "'password' => '" + "Tr0ub4dor3',",
        "curl -u admin:" + "Tr0ub4dor3 localhost",
        "mysqldump -u root -p" + "Tr0ub4dor3 shop",
        f"SECRET_KEY_BASE={RANDOM}",
        f"APP_KEY=base64:{RANDOM}",
        f"AWS_SECRET_ACCESS_KEY=/{RANDOM[:39]}",
        f"Authorization: Token {RANDOM}",
        f"Authorization: Bearer {RANDOM[:40]}",
    ],
)
def test_a_secret_is_found_and_never_repeated(text):
    found = find_secret(text)
    assert found
    assert RANDOM[:8] not in found


def test_our_own_tokens_are_secrets(memory):
    _, token = create_token(memory=memory, name="Script")
    assert find_secret(f"Connect with {token}")


@pytest.mark.parametrize(
    "text",
    [
        "The release's SHA-256 is " + hashlib.sha256(b"release").hexdigest(),
        "Pinned to commit " + hashlib.sha1(b"commit").hexdigest(),
        "integrity: sha512-" + base64.b64encode(hashlib.sha512(b"x").digest()).decode(),
        f"The tenant id is {uuid.UUID(int=2**127 + 12345)}.",
        "The Twilio account id is AC" + "0a1b" * 8,
        "Use sk-learn-compatible-estimators throughout.",
        "The task-2024-migration-cleanup1234567890 branch is frozen.",
        "Ask about risk-assessment-framework-version2.",
        "The password is stored in 1Password.",
        "The password is required.",
        "Show a 401 when the password is wrong.",
        "connect(user=user, password=settings.db_password)",
        "if password == confirm_password1:",
        "PARTITION_KEY=customer_id_region_2024",
        "DB_PASSWORD_FILE=secrets/db1.txt MAX_TOKENS=20000000",
        "The password is required!",
        "The password is case-sensitive.",
        "The password is different.",
        "The password is rotated every 90 days.",
        "Use password managers such as 1Password.",
        "Set password_min_length=12",
        "The design token is color-primary-500-dark.",
        "The secret is prod/payments/stripe-v2",
        "The token is process.env.GITHUB_TOKEN2",
        "Pin 2024 as the year in fixtures.",
        "The graphics card order is 4111 1111 1111 1112.",
        "The minimum password is 12-characters long.",
        "Set DB_PASSWORD=$VAULT_PASSWORD in the shell.",
        "The API key is in OPENAI_API_KEY.",
        "The API key is OPENAI_API_KEY_STAGING2.",
        "The secret is ~/.config/shop/secret-2024.txt",
        "Connect with postgres://app:${PASSWORD}@db/shop",
        "The site is at https://example.com:8443/a@b",
        "OpenAI keys start with sk- and are never committed.",
        "Order number 4012-8888-1881, ticket APP-10423.",
    ],
)
def test_checksums_ids_and_talk_about_secrets_pass(text):
    assert find_secret(text) is None


@given(st.binary(), st.sampled_from(["md5", "sha1", "sha256", "sha512"]), st.uuids())
def test_no_checksum_or_id_is_a_secret(data, algorithm, identifier):
    digest = hashlib.new(algorithm, data)
    text = f"Build {identifier}: {digest.hexdigest()} {digest.hexdigest().upper()}"
    assert find_secret(f"{text} {base64.b64encode(digest.digest()).decode()}") is None


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (f"Use sk-proj-{RANDOM[:8]}_{RANDOM[:30]}.", "Use #."),
        (f"{JWT} and {JWT}", "# and #"),
        ("postgres://app:" + "p@ss-w0rd@db/shop", "postgres://app:#@db/shop"),
        (f"PORT=80\nDB_PASSWORD=sesame7\nSIGNING_KEY={RANDOM}\n", "PORT=80\nDB_PASSWORD=#\nSIGNING_KEY=#\n"),
        (
            rf'{{"command": "a\nghp_{RANDOM[:36]}\nPASSWORD=\"sesame7\""}}',
            r'{"command": "a\n#\nPASSWORD=\"#\""}',
        ),
        (f"İİ token: {RANDOM * 9} next", "İİ token: # next"),
        (f"1→-----BEGIN RSA {PEM}\n2→{RANDOM}\n3→a1B=\n4→-----END RSA {PEM}\nnext", "1→#\nnext"),
        (f"-----BEGIN {PEM}\n{RANDOM}\n{RANDOM}\n(cut short)", "#\n(cut short)"),
        ('DB_PASSWORD="' + 'staple horse battery" next', 'DB_PASSWORD="#" next'),
        ("password: string\ntoken = await readToken(session.id)", None),
    ],
    ids=range(10),
)
def test_masking_takes_the_whole_secret_and_nothing_else(text, masked):
    assert mask_secrets(text) == (masked.replace("#", MASKED) if masked else text)
    assert mask_secrets(mask_secrets(text)) == mask_secrets(text)
