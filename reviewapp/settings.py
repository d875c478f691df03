"""Settings. Everything an operator can change is an environment variable: see docs/reference/settings.md."""

import os
from ipaddress import ip_network
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ

from ml import memory_budget
from ml.runtime import gpu
from reviewapp.base import home
from reviewapp.base.postgres.cluster import Cluster

env = environ.Env()

HOME = home.prepare()
# Libraries would keep their caches in the account's home folder, or in /tmp.
for _variable in ("MPLCONFIGDIR", "TORCHINDUCTOR_CACHE_DIR", "CUDA_CACHE_PATH"):
    os.environ.setdefault(_variable, str(HOME / "library-caches" / _variable.lower()))
memory_budget.share(HOME / "memory.lock")
WEIGHTS_DIR = Path(env.str("WALKAROUND_WEIGHTS", str(HOME / "weights")))
FEATURE_CACHE_DIR = HOME / "cache"
FEATURE_CACHE_BYTES = int(env.float("WALKAROUND_CACHE_GB", 20) * 2**30)
MAX_PENDING = env.int("WALKAROUND_MAX_PENDING", 1000)
IDLE_SECONDS = env.float("WALKAROUND_IDLE_MINUTES", 5) * 60
if not (MAX_PENDING > 0 and IDLE_SECONDS > 0):
    raise ValueError("WALKAROUND_MAX_PENDING and WALKAROUND_IDLE_MINUTES must be above 0.")
DETECTOR = env.str("WALKAROUND_DETECTOR", "")
if gpu.requested() == "cpu":
    # Otherwise torch's optimisers would still take some of a GPU's memory, or fail on a broken one.
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
# A process cannot use CUDA if the one that it was forked from has looked for a GPU in torch's usual way.
os.environ.setdefault("PYTORCH_NVML_BASED_CUDA_CHECK", "1")

DEBUG = False
SECRET_KEY = env.str("WALKAROUND_SECRET_KEY", "") or home.secret("secret_key")
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *map(str.strip, env.list("WALKAROUND_HOSTS", default=[]))]

WORKFLOWS = [
    "reviewapp.renderings.workflow.Renderings",
    "reviewapp.claims.workflow.Claims",
    "reviewapp.vehicles.workflow.Vehicles",
]

INSTALLED_APPS = [
    "reviewapp.server",
    "reviewapp.accounts",
    "reviewapp.projects",
    "reviewapp.images",
    "reviewapp.imports",
    "reviewapp.jobs",
    "reviewapp.review",
    "reviewapp.training",
    "reviewapp.exports",
    "reviewapp.auditlog",
    "reviewapp.backups",
    "reviewapp.erasure",
    "reviewapp.teams",
    "reviewapp.watching",
    "reviewapp.undoing",
    "reviewapp.webhooks",
    "reviewapp.renderings",
    "reviewapp.claims",
    "reviewapp.vehicles",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.humanize",
    "django.contrib.staticfiles",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "reviewapp.server.latency.LatencyMiddleware",
    "reviewapp.server.middleware.ContentSecurityPolicyMiddleware",
    "reviewapp.server.middleware.RequestLimitsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "reviewapp.accounts.middleware.SignInRequired",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "reviewapp.base.refusals.RefusalMiddleware",
]

# In each of the web server's processes.
WEB_THREADS = 12

ROOT_URLCONF = "reviewapp.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = env.str("WALKAROUND_TIME_ZONE", "UTC")

if env.str("DATABASE_URL", ""):
    _database: dict[str, Any] = env.db("DATABASE_URL")
else:
    _private = Cluster(HOME).connection()
    _database = {
        "ENGINE": "django.db.backends.postgresql",
        "HOST": _private["host"],
        "PORT": _private.get("port", ""),
        "NAME": _private["dbname"],
        "USER": _private["user"],
        "PASSWORD": _private["password"],
    }
# A server that accepts and never answers would hold each request for two minutes.
DATABASE_ADDRESS_OPTIONS = {"connect_timeout": 10, **_database.get("OPTIONS", {})}
# `rows.fetch` needs it, to prepare statements.
_database["OPTIONS"] = {**DATABASE_ADDRESS_OPTIONS, "server_side_binding": True}
DATABASES = {"default": {**_database, "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}}

BROKER_URL = env.str("CELERY_BROKER_URL", "pgmq://")

# The wheel carries templates and static files inside the package; a checkout has them beside it.
_package = Path(__file__).parent
_assets = _package if (_package / "templates").is_dir() else _package.parent

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "reviewapp.accounts.context_processors.single_sign_on",
            ],
            "builtins": ["django.templatetags.static", "django.contrib.humanize.templatetags.humanize"],
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True
STORAGES = {
    "default": {"BACKEND": "reviewapp.base.storage.FolderStorage", "OPTIONS": {"location": HOME / "files"}},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if _bucket := env.str("WALKAROUND_S3_BUCKET", ""):
    # boto3 takes a fifth of a second to import, and most installations have no bucket.
    from reviewapp.base import s3

    STORAGES["default"] = s3.storage(_bucket)

FORM_RENDERER = "reviewapp.base.forms.Renderer"
# A larger body waits on disk. A thousand may be arriving at once.
FILE_UPLOAD_MAX_MEMORY_SIZE = 2**17
DATA_UPLOAD_MAX_NUMBER_FILES = 1000
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000

AUTH_USER_MODEL = "accounts.User"
LOGIN_URL = "sign_in"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "sign_in"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 10},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

# Single sign-on is off without an issuer: see docs/operations/single-sign-on.md.
OIDC_ISSUER = env.str("WALKAROUND_OIDC_ISSUER", "")
OIDC_CLIENT_ID = env.str("WALKAROUND_OIDC_CLIENT_ID", "")
# django-environ would take a secret that starts with $ for the name of another variable.
OIDC_CLIENT_SECRET = env.ENVIRON.get("WALKAROUND_OIDC_CLIENT_SECRET", "")
if OIDC_ISSUER or OIDC_CLIENT_ID or OIDC_CLIENT_SECRET:
    if not (OIDC_ISSUER and OIDC_CLIENT_ID and OIDC_CLIENT_SECRET):
        raise ValueError("single sign-on needs WALKAROUND_OIDC_ISSUER, _CLIENT_ID and _CLIENT_SECRET.")
    _issuer = urlsplit(OIDC_ISSUER)
    if _issuer.scheme != "https" and _issuer.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise ValueError("WALKAROUND_OIDC_ISSUER must start with https://.")

# The private networks that webhooks may reach: see docs/reference/webhooks.md.
WEBHOOK_NETWORKS = [ip_network(text.strip()) for text in env.list("WALKAROUND_WEBHOOK_NETWORKS", default=[])]

# Browsers share cookies between ports, so other Django sites on this host must not collide with ours.
SESSION_COOKIE_NAME = "walkaround_session"
CSRF_COOKIE_NAME = "walkaround_csrf"

BEHIND_PROXY = env.bool("WALKAROUND_BEHIND_HTTPS_PROXY", False)
if BEHIND_PROXY:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    # A load balancer and Prometheus ask each machine directly.
    SECURE_REDIRECT_EXEMPT = ["^healthz$", "^readyz$", "^metrics$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # HSTS for subdomains, and preloading, would bind the operator's other sites.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "reviewapp.accounts.authentication.BearerToken",
        "reviewapp.accounts.authentication.BrowserSession",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": [
        "reviewapp.base.api.BoundedJSONParser",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "reviewapp.base.api.AlwaysJSON",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "reviewapp.base.api_errors.exception_response",
    "NUM_PROXIES": 1 if BEHIND_PROXY else 0,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Walkaround API",
    "DESCRIPTION": "Send `Authorization: Bearer TOKEN`. Make a token on your Account page.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    # Swagger UI would otherwise send the schema's address to its makers' validator.
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}

_LOG_FIELDS = "%(asctime)s %(levelname)s %(name)s: %(message)s"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"format": _LOG_FIELDS},
        "json": {"class": "pythonjsonlogger.json.JsonFormatter", "format": _LOG_FIELDS},
    },
    "handlers": {
        "console": {
            "class": "logging.StreamHandler",
            "formatter": "json" if env.bool("WALKAROUND_JSON_LOGS", False) else "plain",
        }
    },
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}},
}
