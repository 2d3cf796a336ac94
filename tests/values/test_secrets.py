import pytest

from kg.values.secrets import has_secret, is_secret_name, mask_secrets

NAMES = """password PGPASSWORD pwd user_pwd client_secret apiKey APIKey X-API-Key private_key access_token password_hash
    aws_secret_access_key fs.s3a.secret.key Passwort contraseña mot_de_passe senha hasło Пароль 密码 パスワード
    비밀번호 db_pass password_reset_token credentials password2 şifre cvv card_pin password_reset_code resetKey
    email_verification_code activation_key otp_code session_cookie"""
OTHER_NAMES = """token_count primary_key sort_key key password_changed_at has_password max_tokens tokenizer
    secretary pass passenger passport public_key token_type password_file secret_name next_page_token bypass compass
    api_key_id password_reset_at verification_code_sent_at activation_date otp"""
# Each § is a secret.
TEXTS = [
    "could not connect to postgresql://etl:§@db:5432/shop",
    "redis://:§@cache and ftp://me@example.org:§@host/a",
    "Server=db;Uid=sa;Pwd=§;Database=shop",
    "https://x.example/a?sv=2020&sig=§&se=1 or ?X-Amz-Signature=§",
    '{"user": "me", "password": "§", "n": 1}',
    r'{"conf": "{\"apiKey\": \"§\"}"}',
    "db:\n  password: §\n  port: 5432",
    "aws_secret_access_key = §",
    "connect(user='me', password='§')",
    'os.environ["API_TOKEN"] = "§"',
    'password: str = "§"',
    'reader.option("password", "§").load()',
    "<user>me</user><password>§</password>",
    "CREATE ROLE etl LOGIN PASSWORD '§' VALID UNTIL 'infinity'",
    "create user etl identified by §;",
    "ALTER USER a IDENTIFIED WITH caching_sha2_password BY '§'",
    "COPY t FROM 's3://b/k' CREDENTIALS '§' CSV",
    "CREATE SECRET s (TYPE s3, KEY_ID 'a', SECRET '§')",
    "SELECT * FROM dblink('host=db password=§', 'SELECT 1')",
    "curl -H 'Authorization: Bearer §' -u me:§ https://x.example",
    "PGPASSWORD=§ psql -p 5432 && mysql -uroot -p§ shop",
    "sshpass -p § ssh -p 22 host; tool --password § in.csv",
    "Command '['mysql', '-p§', '--token', '§']' returned 1",
    'headers = {"Authorization": f"Bearer §"}',
    "sqlplus scott/§@orcl",
    "post to https://hooks.slack.com/services/§ failed",
    "java -jar load.jar -password § -port 80",
    "UPDATE u SET password = crypt('§', salt)",
    'os.environ.get("DB_PASSWORD", "§")',
    "Mot de passe : §",
    "**Password:** § and **API key**: §",
]
FORMS = [
    "ghp_" + "a1B2" * 9,
    "AKIA" + "Q7" * 8,
    "sk-proj-" + "x9Y" * 10,
    "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln",
    "$2b$12$" + "N9qo8uLO" * 6,
    "-----BEGIN RSA PRIVATE KEY-----\nMIIB+a/b==\n-----END RSA PRIVATE KEY-----",
]
PLAIN = [
    "mkdir -p out && cp -pr a b && find . -print && docker run -p8080:80 -u 1000:1000 x",
    "https://example.org:8443/people/@me and ssh://git@example.org/a.git",
    "abfss://data@account.dfs.core.windows.net/a",
    'password authentication failed for user "etl"',
    "Unexpected token: expected a number",
    "password = os.environ['PASSWORD']; token = getpass()",
    "PGPASSWORD=$PGPASSWORD psql --password-file a.txt",
    "token_count=12, sort_key=name, max_tokens: 100",
    'df.select("password", "email")',
    'dsn = "pwd=" + given + ";"; given = input("Password: "); net = total -price',
    "token = self.client.next_token(1); key = lambda pair: -pair[1]",
    'Top secret: 10 tips on the secret "sauce"; unexpected token "<"',
    "tests pass: 1532, season pass: $99, Cookie: chocolate chip",
    "/shop/sk-hynix-memory-module-16gb-ddr5?key=reports2024",
    "fit(sig=0.05, pass=2)",
    "The species was identified by Linnaeus",
    "2024-05-01T10:00:00 d41d8cd98f00b204e9800998ecf8427e 123e4567-e89b-12d3-a456-426614174000",
]


def test_a_name_tells_a_secret_from_a_fact_about_one():
    assert [name for name in NAMES.split() if not is_secret_name(name)] == []
    assert [name for name in OTHER_NAMES.split() if is_secret_name(name)] == []


@pytest.mark.parametrize("text", TEXTS)
def test_a_secret_is_masked_and_the_text_around_it_stays(text):
    given, masked = text.replace("§", "Tr0ub4dor.x"), text.replace("§", "***")
    assert (has_secret(given), mask_secrets(given)) == (True, masked)
    assert (has_secret(masked), mask_secrets(masked)) == (False, masked)


@pytest.mark.parametrize("secret", FORMS)
def test_a_secret_with_no_name_is_known_by_its_form(secret):
    assert (mask_secrets(secret), mask_secrets(f"use ({secret}) here")) == ("***", "use (***) here")


@pytest.mark.parametrize("password", ["p@ss", "a/b#c", "a:b?c", "a,b;c&d", "pa$$(w)0rd"])
def test_a_password_with_punctuation_is_masked_whole(password):
    assert mask_secrets(f"mysql://me:{password}@db/x password={password} n=1") == "mysql://me:***@db/x password=*** n=1"


@pytest.mark.parametrize("text", PLAIN)
def test_other_text_stays(text):
    assert (has_secret(text), mask_secrets(text)) == (False, text)


def test_a_cookie_and_a_long_key_in_an_address_are_masked():
    assert mask_secrets("Cookie: sid=a1; seen=2") == "Cookie: ***"
    assert mask_secrets(f"https://example.org/v1?key={'a1B2' * 8}&q=oslo") == "https://example.org/v1?key=***&q=oslo"


@pytest.mark.parametrize("text", ["GET /cart?session_id=§&n=2", '{"sessionId": "§"}', "/a;jsessionid=§", "run --sid §"])
@pytest.mark.parametrize("bearer", ["01234567-1234-4123-8123-123456789012", "8f3kq0zt1mw7c2hx5d", "xKqPzRtWmNbVcLsD"])
def test_a_random_id_is_masked_where_its_name_says_that_it_lets_one_in(text, bearer):
    assert mask_secrets(text.replace("§", bearer)) == text.replace("§", "***")
    assert not has_secret(text.replace("§", "4711")) and not has_secret(f"order_id={bearer}")
