apiVersion: v2
name: ofm
description: Optical fabric manager and topology publisher
version: 0.1.0
appVersion: "0.1.0"
