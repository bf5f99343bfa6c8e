# Adds a site's certificate authorities to the base of a toolchain.
ARG BASE
FROM $BASE
ARG BUNDLE=/etc/ssl/benchlab-site.crt
COPY site.crt $BUNDLE
RUN cat /etc/ssl/certs/ca-certificates.crt >>$BUNDLE 2>/dev/null; \
    mkdir -p /etc/apt/apt.conf.d && \
    echo "Acquire::https::CAInfo \"$BUNDLE\";" >/etc/apt/apt.conf.d/90benchlab-site
ENV PIP_CERT=$BUNDLE REQUESTS_CA_BUNDLE=$BUNDLE SSL_CERT_FILE=$BUNDLE CURL_CA_BUNDLE=$BUNDLE \
    GIT_SSL_CAINFO=$BUNDLE
