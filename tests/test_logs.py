import logging

from memoryapp.logs import DiscreetFormatter


def test_a_log_says_what_failed_and_where_but_holds_no_text_or_token():
    note = "My ferry leaves from pier nine"
    try:
        try:
            int(note)
        except ValueError as error:
            raise OSError(28, "No space left on device", note) from error
    except OSError as error:
        failure = (type(error), error, error.__traceback__)
    message = f"Error at /sign-in/{'a' * 43}/ and /invitations/{'b' * 43}/ for mapp_{'c' * 43}"

    log = DiscreetFormatter().format(logging.LogRecord("test", logging.ERROR, "", 0, message, (), failure))

    assert all(part in log for part in ("ValueError", "No space left on device", "test_logs.py"))
    assert not any(secret in log for secret in (note, "aaaa", "bbbb", "cccc"))
