"""`evenhand verify`: certificates in, and exit code 1 if any is invalid."""

import json
from typing import Any

import click

from evenhand.cli.flags import flags_of
from evenhand.core.files import write_file
from evenhand.workflows.outputs import check_outputs
from evenhand.workflows.verification import verifier as verifying

_CERTIFICATES = click.Argument(
    ["certificates"], metavar="CERT...", nargs=-1, required=True, type=click.Path(readable=False)
)


@click.command("verify", params=[_CERTIFICATES, *flags_of(verifying.VerifyOptions)])
def verify(certificates: tuple[str, ...], **keywords: Any) -> int:
    """Re-check certificates.

    A certificate is valid when the kernel can replay every step. It may be valid and show that its
    test does not hold. The exit code is 1 if any is invalid, or does not match --data or --model.
    A result saved with --json stands for all of its certificates.

    \b
    Example:
      evenhand verify certificate.json
      evenhand verify counts.json --data loans.csv --json -
    """
    options = verifying.VerifyOptions.parse(keywords)
    check_outputs(certificates, options)
    outcome = verifying.verify(
        certificates,
        data=options.data,
        join=options.join or None,
        model=options.model,
        allow_pickle=options.allow_pickle,
    )
    document = json.dumps(outcome.to_dict(), indent=1)
    if options.json == "-":
        print(document)
    else:
        if options.json:
            write_file(options.json, document + "\n")
        print(outcome)
    return 0 if outcome.valid else 1
