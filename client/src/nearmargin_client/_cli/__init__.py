"""`nearmargin-cli`: results on standard output, all else on standard error."""

import io
import json
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from nearmargin_client import _errors as errors
from nearmargin_client._cli.arguments import parser
from nearmargin_client._cli.wording import NoticeFormatter, worded
from nearmargin_client._client import Client
from nearmargin_client._terminal import logger, printable

_FAULT, _USAGE, _INTERRUPTED, _CLOSED_PIPE = 1, 2, 130, 141  # the last two as a shell gives them
_EXIT_CODES = {
    errors.InvalidRequest: 3,
    errors.NotFound: 4,
    errors.AccessDenied: 5,
    errors.Conflict: 6,
    errors.JobFailed: 7,
    errors.Unavailable: 8,
    errors.WaitTimeout: 9,
}


def main(argv: Sequence[str] | None = None) -> int:
    try:
        try:
            return _run(argv)
        finally:
            print(end="", flush=True)  # which, unlike `flush`, allows that there is no output
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        # Python flushes again as it exits, and would complain of the same fault.
        with suppress(OSError), open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _CLOSED_PIPE
        print(f"nearmargin-cli: cannot write the result: {error.strerror}", file=sys.stderr)
        return _FAULT


def _run(argv: Sequence[str] | None) -> int:
    args = parser().parse_args(argv)

    def fail(exit_code: int, code: str, detail: str, job_id: str | None = None) -> int:
        line = printable(f"nearmargin-cli: {detail} ({code}{f', {job_id}' if job_id else ''})")
        problem = {"code": code, "detail": detail, "job_id": job_id}
        print(json.dumps(problem) if args.json else line, file=sys.stderr)
        return exit_code

    try:
        with (
            _logging(logging.ERROR if args.quiet else logging.INFO),
            Client(args.url, retries=args.retries, progress=not args.quiet) as client,
        ):
            document, text = args.command(client, args)
    except errors.NearmarginError as error:
        detail = error.detail if args.json else worded(vars(error))
        return fail(_EXIT_CODES.get(type(error), _FAULT), error.code, detail, error.job_id)
    except OSError as error:
        if isinstance(error, BrokenPipeError):
            raise
        detail = f"Cannot read {error.filename or 'the input'}: {error.strerror}."
        return fail(_USAGE, "unreadable_file", detail)
    except UnicodeError as error:
        return fail(_USAGE, "invalid_option", f"An argument cannot be sent: {error}.")
    except KeyError as error:
        return fail(_FAULT, "unexpected_answer", f"The answer lacks {error}. Check the URL.")

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if output := json.dumps(document, indent=2) if args.json else printable(text, keep="\n\t"):
        print(output)
    return 0


@contextmanager
def _logging(level: int) -> Iterator[None]:
    handler, before = logging.StreamHandler(), logger.level
    handler.setFormatter(NoticeFormatter())
    logger.addHandler(handler)
    logger.setLevel(level)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(before)
