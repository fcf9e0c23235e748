FROM python:3.11-slim

WORKDIR /app
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY engine engine
COPY service service
COPY examples examples
RUN pip install --no-cache-dir --constraint constraints.txt .

RUN useradd --create-home --uid 10001 nearmargin && install -d -m 700 -o nearmargin /data /ledger
USER nearmargin
ENV NEARMARGIN_HOST=0.0.0.0 NEARMARGIN_PORT=8000 NEARMARGIN_DATA_DIR=/data NUMBA_CACHE_DIR=/data/kernels
# The sentence encoder is kept in /data/text, and the hub client's cache beside it.
ENV HF_HOME=/data/huggingface
VOLUME /data
EXPOSE 8000

HEALTHCHECK --interval=10s --start-period=90s CMD ["python", "-c", "import os, urllib.request as r; r.urlopen('http://127.0.0.1:%s/readyz' % os.environ['NEARMARGIN_PORT'])"]
# It listens beyond loopback, so it needs NEARMARGIN_API_KEYS or NEARMARGIN_ALLOW_OPEN_ACCESS=true.
CMD ["nearmargin", "serve"]
