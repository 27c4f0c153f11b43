FROM python:3.11-slim AS build

COPY pyproject.toml README.md LICENSE /source/
COPY app /source/app
ARG EXTRAS=home,postgres
RUN pip install --no-cache-dir --prefix /installed --ignore-installed "/source[$EXTRAS]" \
    && cd /installed/lib/python3.11/site-packages \
    && find scipy matplotlib mpl_toolkits -type d -name tests -prune -exec rm -r {} +

FROM python:3.11-slim

COPY --from=build /installed /usr/local
RUN useradd --uid 1000 --create-home earmark \
    && install -d -o earmark -m 700 /store

USER earmark
# Any address but loopback makes Earmark require a key, which it prints on first start.
ENV EARMARK_HOST=0.0.0.0 EARMARK_STORE=/store
VOLUME /store
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["earmark"]
CMD ["serve"]
