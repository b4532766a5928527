"""Every setting comes from a MEMORYAPP_* variable; docs/configuration.md lists them."""

import hashlib
import os
from pathlib import Path
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

import memoryapp
from memoryapp.addresses import LOOPBACK_HOSTS
from memoryapp.home import make_home_folder, secret_key

env = environ.Env()
env.prefix = "MEMORYAPP_"


def number(name: str, default: float) -> float:
    try:
        value = float(env.str(name, "") or default)
    except ValueError:
        value = -1
    if not 0 <= value < 2**31:
        raise ImproperlyConfigured(f"MEMORYAPP_{name} must be a number, zero or more.")
    return value


HOME = make_home_folder()
MODE = env.str("MODE", "") or "single"
if MODE not in ("single", "team"):
    raise ImproperlyConfigured(f"MEMORYAPP_MODE is {MODE!r}. Set it to 'single' or 'team'.")
TEAM_MODE = MODE == "team"
PUBLIC_URL = env.str("PUBLIC_URL", "").rstrip("/")
DEBUG = env.bool("DEBUG", False)
SECRET_KEY = env.str("SECRET_KEY", "") or secret_key(HOME)
DEFAULT_EMBEDDING_MODEL = "Xenova/all-MiniLM-L6-v2"
EMBEDDING_MODEL = env.str("EMBEDDING_MODEL", "") or DEFAULT_EMBEDDING_MODEL
# MCP clients give up after a minute.
MCP_WAIT_SECONDS = min(number("MCP_WAIT", 10), 50)
LEARNING_QUIET_MINUTES = number("LEARNING_QUIET_MINUTES", 30)
LEARNING_DAILY_TOKENS = int(number("LEARNING_DAILY_TOKENS", 200_000))
# Set by `memoryapp demo`.
IS_DEMO = False
RUN_WORKER = env.bool("WORKER", True)
TRUSTED_PROXIES = env.list("TRUSTED_PROXIES", default=["127.0.0.1", "::1"] if TEAM_MODE else [])

# A model set by the operator. These are checked where they are used, so that a fault gets a plain message.

MODEL_API = env.str("MODEL_API", "")
MODEL_URL = env.str("MODEL_URL", "")
MODEL_KEY = env.str("MODEL_KEY", "")
MODEL = env.str("MODEL", "")
MODEL_WINDOW = env.str("MODEL_WINDOW", "")
MODEL_HOSTS = env.list("MODEL_HOSTS", default=[])

# Application

INSTALLED_APPS = [
    "memoryapp",  # First, so that its runserver replaces Django's.
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "django_tasks_db",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "memoryapp.api.routing.rest_urls_middleware",
    "django.middleware.common.CommonMiddleware",
    "memoryapp.web.static.StaticFilesMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "memoryapp.web.access.MemoryMiddleware",
]
ROOT_URLCONF = "config.urls"
ASGI_APPLICATION = "config.asgi.application"
# memoryapp/tasks.py says how to add a task.
TASK_QUEUES = ["default", "downloads", "learning", "operations"]
TASKS = {"default": {"BACKEND": "django_tasks_db.DatabaseBackend", "QUEUES": TASK_QUEUES}}
TIME_ZONE = "UTC"
# Django is about to overwrite this variable. memoryapp/apps.py puts it back.
COMPUTER_TZ = os.environ.get("TZ")
USE_I18N = False

# Templates and static files sit beside the package in a checkout, and inside it in a wheel.

PACKAGE = Path(memoryapp.__file__).parent
IS_CHECKOUT = not (PACKAGE / "templates").is_dir()
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [PACKAGE.parent / "templates"] if IS_CHECKOUT else [],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [PACKAGE.parent / "static"] if IS_CHECKOUT else []
WHITENOISE_USE_FINDERS = True
WHITENOISE_AUTOREFRESH = DEBUG

# Database

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
if env.str("DATABASE_URL", ""):
    if urlsplit(env.str("DATABASE_URL")).scheme not in ("postgres", "postgresql", "sqlite"):
        raise ImproperlyConfigured("MEMORYAPP_DATABASE_URL must start with postgresql:// or sqlite://.")
    DATABASES = {"default": env.db_url("DATABASE_URL")}
else:
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": str(HOME / "memoryapp.sqlite3")}}

if DATABASES["default"]["ENGINE"] == "django.db.backends.sqlite3":
    DATABASES["default"]["OPTIONS"] = {
        # A deferred transaction that later writes fails at once when another writer is busy.
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        # Recorded messages of a few kilobytes would waste half of each 4 KB page.
        "init_command": "PRAGMA page_size=16384; PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON",
    }
else:
    DATABASES["default"]["CONN_HEALTH_CHECKS"] = True
    DATABASES["default"].setdefault("OPTIONS", {})["pool"] = {
        "min_size": 1,
        "max_size": max(int(number("DATABASE_POOL_SIZE", 20)), 2),
        "timeout": 30,
    }

# Sign-in and security

AUTH_USER_MODEL = "memoryapp.User"
LOGIN_URL = "sign-in"
ALLOWED_HOSTS = [f"[{host}]" if ":" in host else host for host in LOOPBACK_HOSTS]
if TEAM_MODE and PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60
# Redirecting to HTTPS is the proxy's job, and HSTS for a whole domain is the operator's choice.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W008", "security.W021"]

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
OIDC_ISSUER = env.str("OIDC_ISSUER", "").rstrip("/")
OIDC_CLIENT_ID = env.str("OIDC_CLIENT_ID", "")
OIDC_CLIENT_SECRET = env.str("OIDC_CLIENT_SECRET", "")

# Cookies ignore ports, so two installations on one computer need different names.
_cookie_suffix = "team" if TEAM_MODE else hashlib.sha256(bytes(HOME)).hexdigest()[:8]
SESSION_COOKIE_NAME = f"memoryapp_session_{_cookie_suffix}"
CSRF_COOKIE_NAME = f"memoryapp_csrf_{_cookie_suffix}"
CSRF_COOKIE_HTTPONLY = True
SESSION_COOKIE_AGE = (14 if TEAM_MODE else 365) * 24 * 60 * 60
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "base-uri": ["'none'"],
        "connect-src": ["'self'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
        "img-src": ["'self'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
    },
}
DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * 1024 * 1024

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "logging.Formatter" if DEBUG else "memoryapp.logs.DiscreetFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        },
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "psycopg.pool": {"level": "ERROR"},
        "django": {"handlers": [], "level": "ERROR"},
        "django.security.DisallowedHost": {"level": "CRITICAL"},
        "memoryapp": {"level": env.str("LOG_LEVEL", "WARNING").upper()},
    },
}
