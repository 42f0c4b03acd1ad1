<p:Response xmlns:p="urn:oasis:names:tc:SAML:2.0:protocol" xmlns="urn:oasis:names:tc:SAML:2.0:assertion" ID="r" IssueInstant="1970-01-01T00:00:00Z" Version="2.0">
<Issuer>issuer</Issuer>
<p:Status><p:StatusCode Value="urn:oasis:names:tc:SAML:2.0:status:Success"/></p:Status>
<Assertion ID="a" IssueInstant="1970-01-01T00:00:00Z" Version="2.0">
<Issuer>issuer</Issuer>
<Signature xmlns="http://www.w3.org/2000/09/xmldsig#"><SignedInfo>
<CanonicalizationMethod Algorithm="http://www.w3.org/2001/10/xml-exc-c14n#"/>
<SignatureMethod Algorithm="http://www.w3.org/2001/04/xmldsig-more#rsa-sha256"/>
<Reference URI="#a"><Transforms><Transform Algorithm="http://www.w3.org/2000/09/xmldsig#enveloped-signature"/><Transform Algorithm="http://www.w3.org/2001/10/xml-exc-c14n#"/></Transforms>
<DigestMethod Algorithm="http://www.w3.org/2001/04/xmlenc#sha256"/><DigestValue>AAAA</DigestValue></Reference>
</SignedInfo><SignatureValue>AAAA</SignatureValue></Signature>
<Subject><NameID>build<!-- -->&#45;<![CDATA[01]]></NameID>
<SubjectConfirmation Method="urn:oasis:names:tc:SAML:2.0:cm:bearer"><SubjectConfirmationData NotOnOrAfter="1970-01-01T00:05:00Z"/></SubjectConfirmation></Subject>
<Conditions NotBefore="1970-01-01T00:00:00Z" NotOnOrAfter="1970-01-01T00:05:00Z"><AudienceRestriction><Audience>https://iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/pool/providers/main</Audience></AudienceRestriction></Conditions>
<AuthnStatement AuthnInstant="1970-01-01T00:00:00Z"/>
<AttributeStatement><Attribute Name="groups"><AttributeValue>web</AttributeValue></Attribute></AttributeStatement>
</Assertion>
</p:Response>
