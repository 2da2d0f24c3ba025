"""The `auth` setting of a web connector."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

from pydantic import Field, SecretStr, model_validator

from fieldwright.connectors.http.settings import Address, Text, checking_code
from fieldwright.expressions.python import Code
from fieldwright.records.settings import Names, Python, Settings
from fieldwright.records.where import Where


class Bearer(Settings):
    type: Literal["bearer"] = Field(description="Sends a fixed token as `Authorization: Bearer`.")
    token: SecretStr = Field(min_length=1, description="The token.")


class Basic(Settings):
    type: Literal["basic"] = Field(description="HTTP Basic authentication.")
    username: str = Field(description="The user's name.")
    password: SecretStr = Field(SecretStr(""), description="The password.")


class ApiKey(Settings):
    type: Literal["api_key"] = Field(description="Sends a key in a header or a query parameter.")
    key: SecretStr = Field(min_length=1, description="The key.")
    name: str = Field("X-API-Key", pattern=r"^[\w.$-]+$", description="The name of the header or parameter.")
    place: Literal["header", "query"] = Field("header", alias="in", description="Where the key goes.")
    prefix: str = Field("", description="A word before the key in a header, such as `Token`.")


class OAuthClient(Settings):
    """What OAuth 2 and its eBay dialect have in common."""

    grant: Literal["client_credentials", "refresh_token", "authorization_code"] = Field(
        "client_credentials",
        description="How tokens are obtained. `authorization_code` needs `fieldwright login` once. "
        "Giving `refresh_token` implies that grant.",
    )
    client_id: str = Field(description="The application's id.")
    client_secret: SecretStr | None = Field(None, description="The application's secret.")
    scope: Names = Field([], description="The scopes to ask for.")
    refresh_token: SecretStr | None = Field(None, description="The first refresh token. Later ones are stored.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.refresh_token and "grant" not in self.model_fields_set:
            self.grant = "refresh_token"
        needed = {"client_credentials": "client_secret", "refresh_token": "refresh_token"}.get(self.grant)
        if needed and not getattr(self, needed):
            raise ValueError(f"the {self.grant} grant needs {needed}")
        return self


class OAuth2(OAuthClient):
    type: Literal["oauth2"] = Field(description="OAuth 2. Tokens are renewed as they expire.")
    token_url: Address = Field(description="The token endpoint.")
    authorize_url: Address | None = Field(None, description="The consent page, for `authorization_code`.")
    redirect_uri: str = Field("http://127.0.0.1:8765/callback", description="As registered with the provider.")
    client_auth: Literal["basic", "body"] = Field("basic", description="How the id and secret are sent.")
    token_params: dict[str, Text] = Field({}, description="More token request fields, such as `audience`.")
    authorize_params: dict[str, Text] = Field({}, description="More consent page parameters, such as `prompt`.")

    @model_validator(mode="after")
    def _has_consent_page(self) -> Self:
        if self.grant == "authorization_code" and not self.authorize_url:
            raise ValueError("the authorization_code grant needs authorize_url")
        return self


class Ebay(OAuthClient):
    type: Literal["ebay"] = Field(description="eBay's application token, or a seller's with `authorization_code`.")
    sandbox: bool = Field(False, description="Uses eBay's sandbox.")
    ru_name: str | None = Field(None, description="The RuName, which eBay takes in place of a redirect URI.")
    token_url: Address | None = Field(None, description="Replaces eBay's token endpoint.")
    authorize_url: Address | None = Field(None, description="Replaces eBay's consent page.")

    @model_validator(mode="after")
    def _has_ru_name(self) -> Self:
        if self.grant == "authorization_code" and not self.ru_name:
            raise ValueError("the authorization_code grant needs ru_name")
        return self


class OAuth1(Settings):
    type: Literal["oauth1"] = Field(description="Signs each request as OAuth 1.0a says.")
    client_id: str = Field(description="The consumer key.")
    client_secret: SecretStr = Field(description="The consumer secret; for RSA-SHA1, the private key as PEM.")
    token: SecretStr | None = Field(None, description="The access token.")
    token_secret: SecretStr | None = Field(None, description="The access token's secret.")
    signature_method: Literal["HMAC-SHA1", "HMAC-SHA256", "RSA-SHA1", "PLAINTEXT"] = Field(
        "HMAC-SHA1", description="How requests are signed."
    )
    realm: str | None = Field(None, description="The realm, such as a NetSuite account id.")


class Jwt(Settings):
    type: Literal["jwt"] = Field(description="Signs its own token, and sends or exchanges it.")
    key: SecretStr | None = Field(None, description="The private key as PEM, or the shared secret for HS algorithms.")
    key_file: str | None = Field(None, description="A file that holds the key.")
    algorithm: str = Field("RS256", pattern=r"^((RS|PS|ES|HS)(256|384|512)|Ed25519)$", description="The JWS algorithm.")
    key_id: str | None = Field(None, description="The `kid` header.")
    claims: dict[str, Any] = Field({}, description="Claims such as `iss`, `sub` and `aud`. `iat` and `exp` are added.")
    lifetime: int = Field(300, gt=0, description="Seconds for which each token is valid.")
    token_url: Address | None = Field(None, description="Exchanges the JWT for an access token here (RFC 7523).")

    @model_validator(mode="after")
    def _one_key(self) -> Self:
        if bool(self.key) == bool(self.key_file):
            raise ValueError("give either key or key_file")
        return self


class Custom(Settings):
    type: Literal["custom"] = Field(description="Python that runs before each request.")
    code: Python = Field(description="Gives a dict of headers, or changes `request.headers` and `request.query`.")

    @model_validator(mode="after")
    def _compiles(self) -> Self:
        with checking_code():
            self.compiled(Where())
        return self

    def compiled(self, where: Where) -> Code:
        return Code(self.code, where / "code", ("request", "memory", "fetch"))


AuthSettings = Annotated[Bearer | Basic | ApiKey | OAuth2 | OAuth1 | Jwt | Ebay | Custom, Field(discriminator="type")]
