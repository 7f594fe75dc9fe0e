"""Who is calling, whether their token may write, and how often they may call."""

from django.http import HttpRequest
from rest_framework import authentication, exceptions, permissions, throttling
from rest_framework.request import Request
from rest_framework.settings import api_settings

from bugstudy.accounts.models import ApiToken, User
from bugstudy.accounts.services import secret_hash

HOW_TO_SIGN_IN = 'Send the header "Authorization: Bearer TOKEN". Make a token on the page /accounts/tokens/.'


class TokenAuthentication(authentication.BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, ApiToken]:
        scheme, _, secret = request.headers.get("Authorization", "").strip().partition(" ")
        if scheme.lower() not in ("bearer", "token") or not secret:
            raise exceptions.NotAuthenticated(f"This needs a token. {HOW_TO_SIGN_IN}")
        tokens = ApiToken.objects.select_related("user").filter(revoked_at=None, user__is_active=True)
        if token := tokens.filter(secret_hash=secret_hash(secret.strip())).first():
            return token.user, token
        raise exceptions.AuthenticationFailed(f"This token is unknown or was revoked. {HOW_TO_SIGN_IN}")

    def authenticate_header(self, request: HttpRequest) -> str:
        return "Bearer"


class TokenAllowsMethod(permissions.BasePermission):
    message = "This token is read-only. Make one that allows changes on the page /accounts/tokens/."

    def has_permission(self, request: Request, view: object) -> bool:
        writes = request.method not in permissions.SAFE_METHODS and hasattr(view, str(request.method).lower())
        return isinstance(request.auth, ApiToken) and (request.auth.can_write or not writes)


class AccountThrottle(throttling.UserRateThrottle):
    """Counts by account, so more tokens give no more requests. Each web process keeps its own count."""

    def get_rate(self) -> str:
        return str(api_settings.DEFAULT_THROTTLE_RATES["user"])
