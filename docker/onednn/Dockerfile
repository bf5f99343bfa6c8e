# oneDNN's benchdnn and its batch files, built from Debian's source package.
ARG BASE=debian:trixie

FROM $BASE AS build
# Sources come from the mirrors that the base image has, in whichever of apt's two formats it lists them.
RUN if [ -f /etc/apt/sources.list ]; then \
        sed -n 's/^deb /deb-src /p' /etc/apt/sources.list >/etc/apt/sources.list.d/sources.list; \
    fi \
    && find /etc/apt/sources.list.d -name '*.sources' -exec sed -i 's/^Types: deb$/Types: deb deb-src/' {} + \
    && apt-get update \
    && apt-get install -y --no-install-recommends dpkg-dev g++ libdnnl-dev xz-utils
WORKDIR /source
# benchdnn uses the library's internal symbols, so the source must be that of the installed version.
RUN apt-get source "onednn=$(dpkg-query -W -f '${source:Version}' libdnnl-dev)" && mv onednn-*/ onednn
COPY build-benchdnn.sh .
RUN mkdir /opt/onednn && sh build-benchdnn.sh onednn /opt/onednn/benchdnn
RUN cd onednn && cp -r LICENSE tests/benchdnn/inputs scripts/verbose_converter /opt/onednn && chmod -R a+rX /opt/onednn

FROM $BASE
RUN apt-get update \
    && apt-get install -y --no-install-recommends '?name(^libdnnl[0-9.]+$)' \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/onednn /opt/onednn
ENV PATH=/opt/onednn:$PATH
