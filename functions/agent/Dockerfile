# The agent's task. Build it from the top of the repository. To add tools, see docs/agents.md.
FROM python:3.13.7-slim-trixie

RUN apt-get update \
    && apt-get install -y --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /scratch --no-create-home agent \
    && install -d -o agent -g agent /scratch

COPY functions/agent/requirements.txt /app/
RUN pip install --no-cache-dir --no-deps -r /app/requirements.txt

COPY layers/core/mergemend /app/mergemend
COPY functions/agent/main.py /app/
RUN rm -r /app/mergemend/local /app/mergemend/cli /app/mergemend/operate \
    && chmod -R a+rX /app \
    && python -m compileall -q /app

# The root is read-only. Fargate gives a volume its owner from the image only where the image declares it.
VOLUME ["/scratch"]
ENV TMPDIR=/scratch PYTHONPATH=/app
USER 10001
ENTRYPOINT ["python", "/app/main.py"]
