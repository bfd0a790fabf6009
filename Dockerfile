FROM python:3.13-slim AS build
RUN python -m venv /opt/linserve
WORKDIR /source
# The dependencies change seldom, so they get a layer before the source.
COPY requirements/service.txt ./
RUN /opt/linserve/bin/pip install --no-cache-dir --no-deps -r service.txt
COPY . .
RUN /opt/linserve/bin/pip install --no-cache-dir --no-deps . && /opt/linserve/bin/pip check

FROM python:3.13-slim
RUN useradd --uid 10001 --no-create-home linserve && install -d -o linserve -m 700 /data
COPY --from=build /opt/linserve /opt/linserve
ENV PATH=/opt/linserve/bin:$PATH LINSERVE_HOST=0.0.0.0 LINSERVE_DATA_DIR=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-P", "-c", "import httpx, os; httpx.get(f\"http://127.0.0.1:{os.getenv('LINSERVE_PORT', 8000)}/readyz\", trust_env=False).raise_for_status()"]
CMD ["linserve", "serve"]
