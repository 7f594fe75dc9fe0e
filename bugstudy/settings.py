"""Settings, all from the environment. docs/configuration.md lists the variables."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from django.http.request import split_domain_port
from platformdirs import user_data_path

from bugstudy.api.settings import SPECTACULAR, rest_framework_settings
from bugstudy.home import prepare_database_file, prepare_home

env = environ.Env()

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel carries templates and static files inside the package; a checkout has them beside it.
ASSET_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent

BUGSTUDY_HOME = Path(env.str("BUGSTUDY_HOME", "") or user_data_path("bugstudy", appauthor=False)).expanduser().resolve()
SECRET_KEY = prepare_home(BUGSTUDY_HOME)
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]

# Where a team reaches the installation. With https, a proxy in front ends TLS and sets X-Forwarded-Proto.
PUBLIC_URL = env.str("BUGSTUDY_URL", "").rstrip("/")
if PUBLIC_URL:
    if not re.fullmatch(r"https?://[^/\s]+", PUBLIC_URL):
        raise ImproperlyConfigured("BUGSTUDY_URL must be an address with no path, such as https://bugs.example.org.")
    ALLOWED_HOSTS.append(split_domain_port(urlsplit(PUBLIC_URL).netloc)[0])
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

GITHUB_TOKEN = env.str("GITHUB_TOKEN", "").strip()
GITHUB_API_URL = env.str("GITHUB_API_URL", "").rstrip("/") or "https://api.github.com"
# The trackers that pages may reach, and their tokens as ADDRESS=TOKEN. An address with a token is allowed too.
TRACKER_HOSTS = [each.rstrip("/") for each in re.findall(r"[^\s,]+", env.str("BUGSTUDY_TRACKER_HOSTS", ""))]
_pairs = [each.partition("=") for each in re.findall(r"[^\s,]+", env.str("BUGSTUDY_TRACKER_TOKENS", ""))]
TRACKER_TOKENS = {address.rstrip("/"): token for address, _, token in _pairs}
_TRACKER_ADDRESS = r"https?://[\w.:\[\]-]+(/[\w.~+-]+)*"
if not all(re.fullmatch(_TRACKER_ADDRESS, address) for address in TRACKER_HOSTS):
    raise ImproperlyConfigured("BUGSTUDY_TRACKER_HOSTS must list addresses, such as https://issues.example.org.")
if not all(token and re.fullmatch(_TRACKER_ADDRESS, address) for address, token in TRACKER_TOKENS.items()):
    raise ImproperlyConfigured("BUGSTUDY_TRACKER_TOKENS must list pairs, such as https://issues.example.org=TOKEN.")
MODEL_URL = env.str("BUGSTUDY_MODEL_URL", "").strip()
MODEL_KEY = env.str("BUGSTUDY_MODEL_KEY", "").strip()
_timeout = env.str("BUGSTUDY_MODEL_TIMEOUT", "").strip() or "300"
if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", _timeout) or not float(_timeout):
    raise ImproperlyConfigured("BUGSTUDY_MODEL_TIMEOUT must be a number of seconds above 0, such as 300.")
MODEL_TIMEOUT_SECONDS = float(_timeout)
_PAPER_COMMIT = "91c288af7514caf913894e391c5e7022f21cdc71"
PAPER_PAGE = f"https://github.com/ShenQingchao/DLCstudy/blob/{_PAPER_COMMIT}/dataset/dataset.xlsx"
PAPER_ORIGINAL_URL = f"https://raw.githubusercontent.com/ShenQingchao/DLCstudy/{_PAPER_COMMIT}/dataset/dataset.xlsx"
# A mirror of the paper's workbook. Whatever it serves must have the pinned checksum.
PAPER_URL = env.str("BUGSTUDY_PAPER_URL", "")
REDIS_URL = env.str("REDIS_URL", "")
if REDIS_URL and not REDIS_URL.startswith(("redis://", "rediss://")):
    raise ImproperlyConfigured("REDIS_URL must be an address such as redis://HOST:6379/0.")
_lease = env.str("BUGSTUDY_JOB_LEASE_SECONDS", "").strip() or "30"
if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", _lease) or not float(_lease):
    raise ImproperlyConfigured("BUGSTUDY_JOB_LEASE_SECONDS must be a number of seconds above 0, such as 30.")
JOB_LEASE_SECONDS = float(_lease)

INSTALLED_APPS = [
    "findings",
    "annotations",
    "scrapers",
    "bugstudy",
    "bugstudy.accounts",
    "bugstudy.jobs",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "bugstudy.api.middleware.ApiMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "bugstudy.web.strangers.StrangersUploadMiddleware",
    "bugstudy.web.repeats.repeats_middleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "bugstudy.web.middleware.RefusalMiddleware",
    "annotations.access.log.log_middleware",
    "axes.middleware.AxesMiddleware",
]

_IN_MEMORY = {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}
# "runs" keeps what was read of the models' runs, in up to four entries for a run and one for a study.
# See annotations/predictions/kept.py.
CACHES = {
    "default": _IN_MEMORY,
    "runs": _IN_MEMORY | {"LOCATION": "runs", "TIMEOUT": None, "OPTIONS": {"MAX_ENTRIES": 80}},
}

ROOT_URLCONF = "bugstudy.urls"
WSGI_APPLICATION = "bugstudy.wsgi.application"


API_URLCONF = "findings.api.urls"
REST_FRAMEWORK = rest_framework_settings(env.str("BUGSTUDY_API_RATE", "") or "1000/second")
SPECTACULAR_SETTINGS = SPECTACULAR

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSET_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

DATABASES: dict[str, dict[str, Any]] = {"default": {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
if _database_url := env.str("DATABASE_URL", ""):
    try:
        if urlsplit(_database_url).scheme not in ("postgres", "postgresql", "sqlite"):
            raise ValueError
        DATABASES["default"] |= env.db_url("DATABASE_URL")
    except ValueError:
        # The cause would show a part of the password.
        raise ImproperlyConfigured(
            "DATABASE_URL must be an address such as postgres://USER:PASSWORD@HOST/NAME. "
            "Give a password that has punctuation in PGPASSWORD instead."
        ) from None
else:
    DATABASES["default"] |= {"ENGINE": "django.db.backends.sqlite3", "NAME": BUGSTUDY_HOME / "bugstudy.sqlite3"}
if DATABASES["default"].get("ENGINE") == "django.db.backends.sqlite3":
    if (_file := DATABASES["default"]["NAME"]) not in ("", ":memory:"):
        prepare_database_file(Path(_file))
    _pragmas = [
        # Holds several items' text. It takes effect in a new database only.
        "page_size=16384",
        # Concurrent writers need WAL, IMMEDIATE and a timeout together.
        "journal_mode=WAL",
        # Or the log would stay as large as the largest import.
        f"journal_size_limit={2**25}",
        # A saved label outlives a power cut, which on macOS takes both.
        "synchronous=FULL",
        "fullfsync=ON",
        # A deleted study's text must not stay in free pages. Only some builds of SQLite do this unasked.
        "secure_delete=ON",
        # Up to 16 MB. The default of 2 MB holds fewer pages than there are tables and indexes.
        "cache_size=-16000",
    ]
    DATABASES["default"]["OPTIONS"] = {
        "init_command": ";".join(f"PRAGMA {pragma}" for pragma in _pragmas),
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
    }
else:
    # By this name a restore finds the servers of other machines.
    DATABASES["default"]["OPTIONS"] = {"application_name": "bugstudy"} | DATABASES["default"].get("OPTIONS", {})
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "sign-in"
# Says what an account may do at an address. A form that is sent again gets its first answer only while that holds.
RIGHTS_AT = "annotations.access.rights.rights_at"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "sign-in"
CSRF_FAILURE_VIEW = "bugstudy.web.middleware.csrf_failure"
# Browsers share cookies between ports, so Django's usual names would collide with other local apps.
SESSION_COOKIE_NAME = "bugstudy_session"

# By name and address together: a lab shares one address, and behind a proxy everyone does.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = 0.25
# Trying again during the pause must not lengthen it.
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_LOCKOUT_TEMPLATE = "accounts/locked_out.html"
AXES_VERBOSE = False

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
        "object-src": ["'none'"],
    }
}

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSET_DIR / "static"]
WHITENOISE_USE_FINDERS = True

TIME_ZONE = "UTC"
USE_I18N = False
LANGUAGE_CODE = "en"
FORMAT_MODULE_PATH = "bugstudy.formats"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"}},
    "filters": {"readable": {"()": "bugstudy.failures.ReadableLog"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain", "filters": ["readable"]}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
        # With OPENAI_LOG set, it would log the model server's address.
        "openai": {"propagate": False},
    },
}
