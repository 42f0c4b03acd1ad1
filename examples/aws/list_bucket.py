"""Lists a bucket. The credential file does all that concerns federation."""

import sys

from google.cloud import storage  # type: ignore[import-untyped]


def main(bucket_name: str) -> None:
    for blob in storage.Client().list_blobs(bucket_name):
        print(blob.name)


if __name__ == "__main__":
    main(sys.argv[1])
